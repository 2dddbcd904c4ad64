// Sums numbers in a tree within each work-group, and checks every group's sum.
//
//     c++ -O2 reduction.cpp -lOpenCL
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 300
#include <CL/opencl.hpp>
#include <iostream>
#include <numeric>

static const char *source = R"(
kernel void sum(global const int *values, global int *sums, local int *tree) {
    size_t id = get_local_id(0);
    tree[id] = values[get_global_id(0)];
    for (size_t active = get_local_size(0) / 2; active > 0; active /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < active)
            tree[id] += tree[id + active];
    }
    if (id == 0)
        sums[get_group_id(0)] = tree[0];
})";

int main() {
    const size_t groups = 4096, group_size = 256;
    std::vector<int> values(groups * group_size), sums(groups);
    std::iota(values.begin(), values.end(), -1000);

    cl::Program program(source);
    program.build();
    cl::KernelFunctor<cl::Buffer, cl::Buffer, cl::LocalSpaceArg> sum(program, "sum");
    cl::Buffer input(values.begin(), values.end(), true), output(sums.begin(), sums.end(), false);
    sum(cl::EnqueueArgs(cl::NDRange(values.size()), cl::NDRange(group_size)), input, output,
        cl::Local(group_size * sizeof(int)));
    cl::copy(output, sums.begin(), sums.end());

    size_t right = 0;
    for (size_t group = 0; group < groups; group++) {
        auto first = values.begin() + group * group_size;
        right += sums[group] == std::accumulate(first, first + group_size, 0);
    }
    std::cout << "reduction: " << right << " of " << groups << " sums are right\n";
    return right == groups ? EXIT_SUCCESS : EXIT_FAILURE;
}
