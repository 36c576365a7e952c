// What each kind of work costs on each kind of GPU. speed.cpp has the method.
#pragma once

#include <array>
#include <string_view>

namespace berth::models {

struct GpuCosts {
    std::string_view name;

    // To generate a token.
    double reading;        ///< A multiple of the time to read the weights at peak bandwidth.
    double cache_reading;  ///< Likewise for the cache.
    double weight_ns;      ///< One core's time for one weight.
    double layer_us;
    double routing_us;  ///< Extra time for a layer with experts.

    // For each token of a prompt.
    double batch_reading;
    double prompt_weight_ns;
    double prompt_layer_us;
};

/// The bounds of the real speed, as multiples of the estimate.
struct SpeedRange {
    double least;
    double most;
};

// Fitted by tests/cli/speed_fit.py.

inline constexpr SpeedRange range_for_new_device{0.73, 1.25};
inline constexpr SpeedRange range_for_new_architecture{0.57, 1.61};
inline constexpr SpeedRange range_for_new_vendor{0.55, 1.61};

/// By architecture, then by vendor, and last for any GPU.
inline constexpr auto gpu_costs = std::to_array<GpuCosts>({
    {"CDNA", 1.002, 1.52, 1.234, 163.9, 49.09, 1.139, 0.4089, 0.1346},
    {"CDNA 2", 1.001, 1.52, 1.085, 132.4, 49.09, 1.139, 0.3822, 0.1346},
    {"CDNA 3", 1, 1.52, 0.885, 111.4, 49.09, 1.139, 0.2296, 0.1342},
    {"GCN 5.1", 1.002, 1.52, 1.108, 139, 49.09, 1.139, 0.5357, 0.1346},
    {"RDNA", 1.005, 1.52, 1.255, 102.5, 49.09, 1.139, 0.7372, 0.135},
    {"RDNA 2", 1, 1.52, 0.3421, 99.15, 49.09, 1.14, 0.3893, 0.1363},
    {"RDNA 3", 1.003, 1.52, 1.05, 65.54, 49.09, 1.14, 0.2612, 0.1299},
    {"RDNA 3.5", 1, 1.52, 0.8559, 106.1, 49.09, 1.139, 0.4038, 0.1346},
    {"RDNA 4", 1, 1.52, 0.3976, 69.82, 49.09, 1.139, 0.1195, 0.1327},
    {"Apple M1", 1.087, 1.641, 0.6238, 211.2, 51.98, 1.139, 1.141, 0.1505},
    {"Apple M2", 1.071, 1.686, 0.5195, 150.8, 44.04, 1.142, 1.035, 0.1567},
    {"Apple M3", 1.06, 1.641, 0.4491, 171.6, 51.98, 1.138, 0.9901, 0.1527},
    {"Apple M4", 1.093, 1.641, 0.6045, 114.2, 51.98, 1.139, 0.8282, 0.1519},
    {"Apple M5", 1.041, 1.641, 0.2961, 66.27, 51.98, 1.138, 0.2269, 0.1707},
    {"Xe-HPG", 1.067, 1.52, 6.97, 50.67, 49.09, 1.14, 0.5648, 0.1495},
    {"Xe2-HPG", 1.053, 1.52, 1.586, 42.28, 49.09, 1.139, 0.3731, 0.1483},
    {"Ada Lovelace", 1.046, 1.433, 0.8369, 35.64, 53.82, 1.143, 0.1939, 0.09477},
    {"Ampere", 1.053, 1.433, 1.894, 29.52, 52.74, 1.145, 0.2634, 0.0963},
    {"Blackwell", 1.042, 1.455, 0.9917, 28.1, 47.62, 1.145, 0.1829, 0.1107},
    {"Hopper", 1.034, 1.433, 3.829, 27.24, 52.74, 1.14, 0.2128, 0.09603},
    {"Pascal", 1.037, 1.433, 3.172, 37.78, 52.74, 1.141, 0.4945, 0.0964},
    {"Turing", 1.031, 1.433, 1.758, 27.51, 52.74, 1.141, 0.208, 0.09712},
    {"Volta", 1.031, 1.433, 1.767, 24.49, 52.74, 1.141, 0.2723, 0.09606},
    {"amd", 1, 1.52, 0.8727, 106.8, 49.09, 1.139, 0.3741, 0.1346},
    {"apple", 1.079, 1.641, 0.6765, 132.3, 51.98, 1.14, 0.9807, 0.1518},
    {"intel", 1.065, 1.52, 1.992, 49.43, 49.09, 1.139, 0.5274, 0.1492},
    {"nvidia", 1.033, 1.433, 1.961, 24.71, 52.74, 1.141, 0.2207, 0.09604},
    {"", 1.18, 1.402, 0, 75.83, 30.11, 0, 0, 0},
});

}  // namespace berth::models
