#include "models/memory/network.hpp"

#include "support/text.hpp"

#include <algorithm>
#include <cmath>

namespace berth::models {

double Network::weights() const {
    double sum = input + output + projector.weights;
    for (const Layer& layer : layers) {
        sum += layer.weights;
    }
    return sum;
}

double Network::bits_per_weight() const {
    return 8 * (weights() - projector.weights) /
           std::max(static_cast<double>(facts.parameters), 1.0);
}

std::optional<std::uint64_t> Network::longest_sequence() const {
    if (engines_limit || !facts.trained_context) {
        return engines_limit;
    }
    return std::max(*facts.trained_context, to_bytes(rope_context).count());
}

std::optional<std::size_t> layer_after(std::string_view name, std::string_view marker) {
    const std::size_t found = name.find(marker);
    if (found == std::string_view::npos) {
        return std::nullopt;
    }
    return text::integer<std::size_t>(text::cut(name.substr(found + marker.size()), '.').first);
}

void count_parameters(Network& network, double all, double in_experts) {
    network.facts.parameters = to_bytes(all).count();
    if (network.accuracy != Accuracy::unknown) {
        network.facts.layers = static_cast<int>(network.layers.size());
        network.facts.active_parameters =
            to_bytes(all - (in_experts * (1 - network.active_share))).count();
    }
}

Bytes to_bytes(double size) {
    constexpr double too_large = 0x1p64;
    if (size >= too_large) {
        return Bytes{UINT64_MAX};
    }
    return Bytes{size > 0 ? static_cast<std::uint64_t>(std::ceil(size)) : 0};
}

double round_up(double value, double step) {
    return std::ceil(value / step) * step;
}

}  // namespace berth::models
