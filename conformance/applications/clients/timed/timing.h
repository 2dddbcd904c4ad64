// With no arguments, runs each case once on small data. Otherwise times the cases that they match.

#pragma once

#include "../session.h"

#include <algorithm>
#include <chrono>
#include <fnmatch.h>
#include <functional>
#include <random>
#include <string>
#include <vector>

struct Timer : Session {
    std::vector<std::string> patterns;

    Timer(int count, char **words) : patterns(words + 1, words + count) {}

    bool is_timed() const { return !patterns.empty(); }

    cl_mem random_floats(size_t count) {
        std::minstd_rand random;
        std::vector<float> values(count);
        for (float &value : values) {
            value = std::uniform_real_distribution<float>(-1, 1)(random);
        }
        return buffer_with(values.data(), count * sizeof(float));
    }

    double median_time(const std::function<void()> &enqueue, double seconds) {
        std::vector<double> times;
        for (double total = 0; total < seconds || times.empty(); total += times.back()) {
            auto began = std::chrono::steady_clock::now();
            enqueue();
            require(clFinish(queue), "clFinish");
            times.push_back(
                std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
        }
        std::sort(times.begin(), times.end());
        return times[times.size() / 2];
    }

    void run(const std::string &name, const std::function<void()> &enqueue) {
        auto matches = [&](auto &pattern) { return fnmatch(pattern.c_str(), name.c_str(), 0) == 0; };
        if (!is_timed()) {
            median_time(enqueue, 0);
        } else if (std::any_of(patterns.begin(), patterns.end(), matches)) {
            // Builds do not count towards the warm-up.
            median_time(enqueue, 0);
            median_time(enqueue, 0.5);
            std::printf("time %s %g\n", name.c_str(), median_time(enqueue, 0.25));
            std::fflush(stdout);
        }
    }
};
