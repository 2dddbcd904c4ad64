// Compares Boost.Compute's algorithms with those of the standard library.

#include <algorithm>
#include <boost/compute/algorithm/copy.hpp>
#include <boost/compute/algorithm/detail/radix_sort.hpp>
#include <boost/compute/algorithm/exclusive_scan.hpp>
#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/algorithm/max_element.hpp>
#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/algorithm/sort.hpp>
#include <boost/compute/container/vector.hpp>
#include <iostream>
#include <numeric>
#include <random>

namespace compute = boost::compute;

static void report(const char *name, bool is_right) {
    std::cout << (is_right ? "pass " : "fail ") << name << std::endl;
}

int main() {
    compute::command_queue queue = compute::system::default_queue();
    std::vector<int> input(100003), wanted(input.size());
    std::minstd_rand random;
    std::generate(input.begin(), input.end(), [&] { return int(random() % 20001) - 10000; });
    compute::vector<int> data(input.begin(), input.end(), queue), result(input.size());
    auto result_is_wanted = [&] {
        std::vector<int> found(result.size());
        compute::copy(result.begin(), result.end(), found.begin(), queue);
        return found == wanted;
    };

    int sum = 0;
    compute::reduce(data.begin(), data.end(), &sum, queue);
    report("reduce", sum == std::reduce(input.begin(), input.end()));

    // Dereferencing reads through a queue of its own.
    int largest = *compute::max_element(data.begin(), data.end(), queue);
    report("max_element", largest == *std::max_element(input.begin(), input.end()));

    compute::inclusive_scan(data.begin(), data.end(), result.begin(), queue);
    std::inclusive_scan(input.begin(), input.end(), wanted.begin());
    report("inclusive_scan", result_is_wanted());

    compute::exclusive_scan(data.begin(), data.end(), result.begin(), queue);
    std::exclusive_scan(input.begin(), input.end(), wanted.begin(), 0);
    report("exclusive_scan", result_is_wanted());

    wanted = input;
    std::sort(wanted.begin(), wanted.end());
    result = data;
    compute::sort(result.begin(), result.end(), queue);
    report("sort", result_is_wanted());

    result = data;
    compute::detail::radix_sort(result.begin(), result.end(), queue);
    report("radix_sort", result_is_wanted());
}
