// vLLM has one pool of equal-sized blocks. It groups layers of the same kind. A block holds one
// page for each layer of a group, and a sequence takes some blocks for each group.
#include "models/vllm/cache.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace berth::models::vllm {
namespace {

constexpr double block_tokens = 64;
constexpr double latent_block_tokens = 128;

/// One for the running step, and two that the prefix cache keeps.
constexpr double state_blocks = 3;

/// Layers that vLLM may put into one group.
struct CacheKind {
    double token = 0;  ///< Bytes for each token; 0 for a recurrent state.
    double window = 0;
    bool is_chunked = false;

    friend auto operator<=>(const CacheKind&, const CacheKind&) = default;
};

/// Some cards' kernels for sparse attention read a format of their own.
bool is_packed_sparse(const Layer& layer, const CacheSetting& setting) {
    return layer.index_bytes > 0 && layer.is_latent() &&
           (setting.generation == 12 || (setting.generation == 9 && setting.number_size < 2));
}

double token_bytes(const Layer& layer, const CacheSetting& setting) {
    if (is_packed_sparse(layer, setting)) {
        // The last 64 numbers stay in 16 bits, and there are 16 bytes of scales.
        return layer.key_length + 64 + 16 + layer.index_bytes;
    }
    // If there are more GPUs than heads, several GPUs hold the same head.
    const double heads = std::max(std::floor(layer.kv_heads / setting.gpus), 1.0);
    return (heads * (layer.key_length + layer.value_length) * setting.number_size) +
           layer.index_bytes;
}

double state_bytes(const Layer& layer, const CacheSetting& setting) {
    return layer.common_state + ((layer.state - layer.common_state) / setting.gpus);
}

/// A windowed layer keeps its window plus the two batches that may be in flight.
double blocks_of(const CacheKind& kind, double block, const CacheSetting& setting) {
    if (kind.window == 0) {
        return std::ceil(setting.length / block);
    }
    const double kept = kind.window - (kind.is_chunked ? 0 : 1) + (2 * setting.batch);
    return std::ceil(std::min(kept, setting.length) / block) + (kind.is_chunked ? 0 : 1);
}

/// A group has as many layers as the rarest kind, or as the commonest if that needs less padding.
double group_size(const std::map<CacheKind, double>& kinds) {
    const auto [rarest, commonest] =
        std::ranges::minmax_element(kinds, {}, [](const auto& kind) { return kind.second; });
    return commonest->second < 1.5 * rarest->second ? commonest->second : rarest->second;
}

/// All pages have the size of the largest, so a kind with smaller tokens gets longer blocks.
double grouped_cache(const std::map<CacheKind, double>& kinds, double state, double alignment,
                     const CacheSetting& setting) {
    const double largest_token = kinds.rbegin()->first.token;
    const double block = std::max(round_up(state / largest_token, alignment), block_tokens);
    const double size = group_size(kinds);
    double widest_group = 0;
    double blocks = 0;
    for (const auto& [kind, layers] : kinds) {
        const double groups = std::ceil(layers / size);
        widest_group = std::max(widest_group, std::ceil(layers / groups));
        if (kind.token == 0) {
            blocks += groups * state_blocks;
            continue;
        }
        const double ratio =
            std::fmod(largest_token, kind.token) == 0 ? largest_token / kind.token : 1;
        blocks += groups * blocks_of(kind, block * ratio, setting);
    }
    return blocks * widest_group * block * largest_token;
}

/// DeepSeek V4 keeps one 8-bit vector for every few tokens, a short window of all tokens, and the
/// 32-bit numbers that are still to be compressed.
double compressed_cache(const Network& network, const CacheSetting& setting) {
    constexpr double block = 256;
    constexpr double page_alignment = 576;
    // The last 64 numbers stay in 16 bits, and there are 8 bytes of scales.
    const double vector = network.layers.front().key_length + 64 + 8;
    double block_bytes = 0;
    std::map<double, double> layers_by_ratio;
    for (const Layer& layer : network.layers) {
        if (layer.compression > 1) {
            const double vectors = block / layer.compression;
            block_bytes += round_up(vectors * vector, page_alignment) +
                           round_up(vectors * layer.index_bytes, page_alignment);
            ++layers_by_ratio[layer.compression];
        }
    }
    const double window_bytes = static_cast<double>(network.layers.size()) *
                                round_up(block_tokens * vector, page_alignment);
    double blocks = blocks_of({}, block, setting) +
                    (std::ceil(window_bytes / block_bytes) *
                     blocks_of({.window = network.layers.front().window}, block_tokens, setting));
    for (const auto& [ratio, layers] : layers_by_ratio) {
        // Groups of 4 tokens overlap, so two are kept.
        blocks += ratio == 4 ? blocks_of({.window = 8}, 4, setting)
                             : blocks_of({.window = ratio}, 8, setting);
    }
    return blocks * block_bytes;
}

}  // namespace

double sequence_cache(const Network& network, const CacheSetting& setting) {
    if (std::ranges::any_of(network.layers,
                            [](const Layer& each) { return each.compression > 1; })) {
        return compressed_cache(network, setting);
    }
    std::map<CacheKind, double> kinds;
    double fixed = 0;
    double largest_state = 0;
    double alignment = block_tokens;
    double ungrouped = 0;
    for (const Layer& layer : network.layers) {
        if (layer.has_cache && token_bytes(layer, setting) > 0) {
            const CacheKind kind{token_bytes(layer, setting), layer.window, layer.is_chunked};
            ++kinds[kind];
            ungrouped += kind.token * block_tokens * blocks_of(kind, block_tokens, setting);
            alignment = layer.is_latent() ? latent_block_tokens : alignment;
        }
        fixed += state_bytes(layer, setting);
        if (layer.state > 0 && !network.has_cross_attention) {
            ++kinds[{}];
            largest_state = std::max(largest_state, state_bytes(layer, setting));
        }
    }
    const bool are_alike = std::ranges::all_of(kinds, [&](const auto& each) {
        const CacheKind& first = kinds.begin()->first;
        return each.first.window == first.window && (each.first.token == 0) == (first.token == 0);
    });
    return are_alike ? ungrouped + fixed : grouped_cache(kinds, largest_state, alignment, setting);
}

}  // namespace berth::models::vllm
