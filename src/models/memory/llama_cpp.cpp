// How llama.cpp places a model: the last layers and the output go to the GPUs, each GPU taking
// consecutive layers.
//
// The rules are those of build 9222, with its default batch of 512 tokens:
// - Weights: the tensors' sizes. The embedding table stays on the host. If the output matrix is
//   tied to that table, the table is loaded again for the GPU.
// - Cache: for each layer, KV heads x (key length + value length) x tokens x the cache type's size.
//   Each sequence's share of the context is rounded up to 256 tokens.
// - A sliding-window layer keeps its window plus one batch. Latent attention keeps one compressed
//   key and no value. A recurrent layer keeps a fixed 32-bit state for each sequence. An encoder
//   has no cache, and neither has a layer that shares another layer's.
// - An encoder, or an embedder that pools over all tokens, needs its whole input in one batch, so
//   its batch is as long as a sequence's context.
// - Compute: the largest step of a batch, which is the logits, a feed-forward block, or attention
//   with its masks. Without flash attention, that step also holds every head's scores.
// - A projector adds its weights and the buffer for its largest image to the first GPU, even if it
//   is inside the model's file.
// - A draft model in a separate file has its own cache and buffer. A built-in draft head stays off,
//   and the answer's assumptions say what it would add.
// - Overhead: 512 MiB for each GPU (256 MiB under Metal or Vulkan), and 256 MiB on the host. With a
//   quantised cache, a GPU also needs room to unpack one layer's cache.
// - In a split, every GPU is filled to the same share of its room.
#include "models/engine.hpp"
#include "models/memory/llama_cpp_buffers.hpp"
#include "models/memory/llama_cpp_command.hpp"
#include "models/quant/variant.hpp"
#include "support/format.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace berth::models {
namespace {

/// Allowances for a driver's context, kernels and pools, and for the server's own process.
constexpr double context_overhead = 512 * mebibyte;
constexpr double light_overhead = 256 * mebibyte;

/// GPUs that hold the whole model work as a pipeline, with this many batches in flight.
constexpr double pipeline_depth = 4;

/// The quantised types come in blocks of this many numbers.
constexpr double cache_block = 32;
constexpr int most_llama_cpp_sequences = 256;

constexpr auto llama_cpp_cache_types = std::to_array<CacheType>({{"f32", 4},
                                                                 {"f16", 2},
                                                                 {"bf16", 2},
                                                                 {"q8_0", 34 / cache_block},
                                                                 {"q5_1", 24 / cache_block},
                                                                 {"q5_0", 22 / cache_block},
                                                                 {"q4_1", 20 / cache_block},
                                                                 {"q4_0", 18 / cache_block},
                                                                 {"iq4_nl", 18 / cache_block}});

double overhead_of(const Device& gpu) {
    const bool heavy = gpu.reachable_by(Accelerator::cuda) || gpu.reachable_by(Accelerator::rocm) ||
                       gpu.reachable_by(Accelerator::oneapi);
    return heavy ? context_overhead : light_overhead;
}

void add(Part& part, const Part& more, double times = 1) {
    part.weights += more.weights * times;
    part.cache += more.cache * times;
    part.compute += more.compute * times;
    part.read += more.read * times;
}

/// Binary search for the smallest number from `low` to `high` for which `holds` is true. Returns
/// `high` if there is none.
template <class Holds>
int least(int low, int high, const Holds& holds) {
    while (low < high) {
        const int middle = low + ((high - low) / 2);
        if (holds(middle)) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return high;
}

/// A model has one slot for each layer and a last one for the output. `Starts` holds the first
/// slot of each GPU, and then the end; the slots before the first GPU's are the CPU's.
using Starts = std::vector<int>;

class LlamaCpp final : public Rules {
public:
    LlamaCpp(const ModelVariant& variant, const ModelOptions& options)
        : variant_(variant),
          network_(variant.network),
          buffers_(network_, options),
          slots_(buffers_.layers() + 1) {
        const Projector& projector = network_.projector;
        companions_.weights = projector.weights;
        companions_.compute =
            projector.activations + (options.flash_attention ? 0 : projector.scores);
        if (variant.draft) {
            Part draft = LlamaCppBuffers(*variant.draft, options).whole();
            draft.weights += variant.draft->tied;
            draft.read = 0;
            add(companions_, draft);
        }
    }

    [[nodiscard]] Part whole() const override {
        Part part = buffers_.whole();
        add(part, companions_);
        return part;
    }

    [[nodiscard]] bool can_use(const Device& gpu) const override {
        return std::ranges::any_of(gpu.accelerators, [](Accelerator each) {
            return each != Accelerator::directml && each != Accelerator::opencl;
        });
    }

    [[nodiscard]] std::optional<Plan> arrange(Plan plan, When when) const override {
        if (plan.strategy == Strategy::cpu) {
            resize(plan);
            return plan;
        }
        std::optional<Starts> starts = spread(plan, when);
        if (!starts) {
            return std::nullopt;
        }
        for (std::size_t index = 0; index < plan.gpus.size(); ++index) {
            if ((*starts)[index] == (*starts)[index + 1]) {
                plan.gpus.erase(plan.gpus.begin() + static_cast<std::ptrdiff_t>(index));
                const bool enough = plan.gpus.size() > (plan.strategy == Strategy::split ? 1U : 0U);
                return enough ? arrange(std::move(plan), when) : std::nullopt;
            }
        }
        size(plan, *starts);
        return plan;
    }

    void resize(Plan& plan) const override {
        if (plan.strategy == Strategy::cpu) {
            plan.host_part = whole();
            plan.host_part.overhead = light_overhead;
            return;
        }
        Starts starts{plan.host_part.layers};
        for (const Part& part : plan.parts) {
            starts.push_back(starts.back() + part.layers);
        }
        starts.back() = slots_;
        size(plan, starts);
    }

    void write_command(const Plan& plan, Placement& placement) const override {
        if (variant_.options.quant) {
            return;  // the file does not exist yet
        }
        placement.argv =
            llama_server_command(variant_, plan, placement.fits_now ? When::now : When::idle);
    }

    [[nodiscard]] std::vector<std::string> assumptions(bool with_gpus) const override;
    [[nodiscard]] std::vector<std::string> warnings(const Plan* plan) const override;

private:
    [[nodiscard]] Part gpu_part(const Plan& plan, std::size_t index, int first, int end) const {
        const int last = std::min(end, slots_ - 1);
        Part part = buffers_.layers(std::min(first, last), last);
        add(part, buffers_.experts(std::min(first, last), std::min(last, plan.cpu_expert_layers)),
            -1);
        if (end == slots_) {
            add(part, {.weights = output(), .read = output()});
        }
        // The first GPU also processes prompt batches for the layers that the CPU holds.
        const bool helps = index == 0 && plan.runs_on_cpu();
        part.compute = buffers_.compute(part.layers > 0 || helps, end == slots_);
        part.compute += helps ? buffers_.staging(plan.strategy == Strategy::layers_on_cpu) : 0;
        part.compute += (copies(plan) - 1) * buffers_.inputs();
        part.overhead = overhead_of(*plan.gpus[index]) + buffers_.unpacking();
        if (index == 0) {
            add(part, companions_);
        }
        return part;
    }

    /// A tied embedding table is loaded a second time, on the GPU.
    [[nodiscard]] double output() const { return network_.output + network_.tied; }

    static double copies(const Plan& plan) {
        return plan.strategy == Strategy::split ? pipeline_depth : 1;
    }

    void size(Plan& plan, const Starts& starts) const {
        plan.parts.clear();
        for (std::size_t index = 0; index < plan.gpus.size(); ++index) {
            plan.parts.push_back(gpu_part(plan, index, starts[index], starts[index + 1]));
        }
        Part& host = plan.host_part;
        host = buffers_.layers(0, starts.front());
        add(host, buffers_.experts(0, plan.cpu_expert_layers));
        host.weights += network_.input;
        host.compute = (copies(plan) * buffers_.inputs()) +
                       (plan.runs_on_cpu() ? buffers_.compute(true, false) : 0);
        host.overhead = light_overhead;
    }

    /// Fills `share` of each GPU's memory, from the last slot backwards.
    [[nodiscard]] Starts fill(const Plan& plan, When when, double share) const {
        Starts starts(plan.gpus.size() + 1, slots_);
        for (std::size_t index = plan.gpus.size(); index-- > 0;) {
            const double limit = room(*plan.gpus[index], when).value_or(0) * share;
            const int end = starts[index + 1];
            starts[index] = least(0, end, [&](int first) {
                return gpu_part(plan, index, first, end).total() <= limit;
            });
        }
        return starts;
    }

    /// Gives the GPUs all slots, and fills them as evenly as whole layers allow.
    [[nodiscard]] Starts balance(const Plan& plan, When when) const {
        if (plan.gpus.size() == 1) {
            return {0, slots_};
        }
        constexpr int steps = 256;
        const auto takes_all = [&](int step) {
            return fill(plan, when, static_cast<double>(step) / steps).front() == 0;
        };
        const int step =
            takes_all(steps) ? least(1, steps, takes_all) : least(steps, 256 * steps, takes_all);
        Starts starts = fill(plan, when, static_cast<double>(step) / steps);
        starts.front() = 0;
        return starts;
    }

    [[nodiscard]] std::optional<Starts> spread(Plan& plan, When when) const {
        plan.cpu_expert_layers = 0;
        if (plan.strategy == Strategy::layers_on_cpu) {
            Starts starts = fill(plan, when, 1);
            starts.front() = std::max(starts.front(), 1);
            const bool has_a_layer = starts.front() < slots_ - 1 && starts[0] <= starts[1];
            return has_a_layer ? std::optional(starts) : std::nullopt;
        }
        if (plan.strategy == Strategy::experts_on_cpu) {
            if (buffers_.experts(0, slots_ - 1).weights == 0) {
                return std::nullopt;
            }
            const int fewest = least(1, slots_ - 1, [&](int layers) {
                plan.cpu_expert_layers = layers;
                return buffers_.experts(0, layers).weights > 0 && fill(plan, when, 1).front() == 0;
            });
            plan.cpu_expert_layers = fewest;
        }
        return balance(plan, when);
    }

    const ModelVariant& variant_;
    const Network& network_;
    LlamaCppBuffers buffers_;
    int slots_;
    Part companions_;  ///< The projector and the draft model.
};

std::vector<std::string> LlamaCpp::assumptions(bool with_gpus) const {
    std::vector<std::string> all{
        network_.takes_input_whole
            ? text::format("a batch of {} tokens, since each input must fit into one",
                           batch_size(network_, variant_.options))
            : "llama.cpp's default batch of 512 tokens, and a separate cache for each sequence"};
    if (with_gpus) {
        all.emplace_back(
            "a GPU's compute buffer is sized like the CPU's, and its driver takes 512 MiB (256 MiB "
            "under Metal or Vulkan)");
    }
    if (network_.projector.weights > 0 && network_.projector.activations == 0) {
        all.push_back(
            text::format("the projector takes {}; its image buffer is not counted, because the "
                         "file does not give its shape",
                         to_string(to_bytes(network_.projector.weights))));
    } else if (network_.projector.weights > 0) {
        all.push_back(text::format("the projector takes {}, and about {} more for an image",
                                   to_string(to_bytes(network_.projector.weights)),
                                   to_string(to_bytes(network_.projector.activations))));
    }
    if (variant_.draft) {
        all.push_back(text::format("the draft model takes {}, plus its own buffers",
                                   to_string(to_bytes(variant_.draft->weights()))));
    }
    if (network_.draft_layers > 0) {
        all.push_back(
            text::format("the built-in draft head is off; its buffers would take about {} more",
                         to_string(to_bytes(buffers_.draft_head()))));
    }
    return all;
}

std::vector<std::string> LlamaCpp::warnings(const Plan* /*plan*/) const {
    std::vector<std::string> all;
    const auto sequences = static_cast<std::uint64_t>(variant_.options.parallel);
    if (const auto longest = network_.longest_sequence();
        longest && *variant_.options.context / sequences > *longest) {
        all.push_back(
            text::format("the model was trained for {} tokens per sequence, and llama-server uses "
                         "no more; --context {} takes less memory",
                         *longest, *longest * sequences));
    }
    if (variant_.options.quant) {
        all.push_back(quant::how_to_get_file(variant_));
    } else if (!variant_.header.revision.empty()) {
        all.push_back(
            text::format("llama-server downloads the main branch, not {}; download that revision's "
                         "file, and give berth its path",
                         variant_.header.revision));
    }
    return all;
}

void load_for_llama_cpp(ModelVariant& variant) {
    const Header& header = variant.header;
    if (variant.options.quant) {
        quant::apply(variant);
    } else if (header.format != Format::gguf) {
        refuse_options("llama.cpp runs only GGUF files, and this model is not one",
                       text::format("choose a GGUF conversion of it, or the engine {}; add --quant "
                                    "Q4_K_M to size a conversion before making it",
                                    to_string(default_engine(header, {}))));
    }
    Network& network = variant.network = gguf_network(header.model, header.projector);
    if (header.draft) {
        variant.draft = gguf_network(*header.draft);
    }
    if (network.accuracy == Accuracy::verified && (header.draft || network.projector.weights > 0)) {
        network.accuracy = Accuracy::approximate;
    }
    fill_in_context(variant);
}

void check_for_llama_cpp(const ModelVariant& variant) {
    refuse_transformers_options(variant.options);
    const bool quantised = cache_number_size(variant.options) < 2;
    if (variant.options.parallel > most_llama_cpp_sequences) {
        refuse_options(
            text::format("llama.cpp runs {} sequences at most", most_llama_cpp_sequences));
    }
    if (quantised && !variant.options.flash_attention) {
        refuse_options("llama.cpp needs flash attention for a quantised cache");
    }
    for (const Layer& layer : variant.network.layers) {
        const bool whole_blocks = std::fmod(layer.key_length, cache_block) == 0 &&
                                  std::fmod(layer.value_length, cache_block) == 0;
        if (quantised && layer.has_cache && !whole_blocks) {
            refuse_options(
                text::format("llama.cpp cannot quantise this model's cache, because its head size "
                             "is not a multiple of {}",
                             cache_block));
        }
    }
}

std::unique_ptr<Rules> llama_cpp_rules(const ModelVariant& variant, const ModelOptions& options) {
    return std::make_unique<LlamaCpp>(variant, options);
}

}  // namespace

const EngineTable llama_cpp_engine{llama_cpp_cache_types, load_for_llama_cpp, check_for_llama_cpp,
                                   llama_cpp_rules, true};

}  // namespace berth::models
