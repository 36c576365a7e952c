// `berth fit`.
#include "fit_bars.hpp"
#include "fit_list.hpp"
#include "fit_summary.hpp"
#include "flags.hpp"
#include "report.hpp"
#include "support/format.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"
#include "table.hpp"

#include <algorithm>

namespace berth::app {
namespace {

constexpr std::size_t max_other_placements = 8;

/// The range of speeds, or the single estimate if no range is known.
std::string speed_text(const Placement& placement) {
    if (placement.least_tokens_per_second && placement.most_tokens_per_second) {
        return rate_text(*placement.least_tokens_per_second) + "-" +
               rate_text(*placement.most_tokens_per_second);
    }
    return placement.tokens_per_second ? rate_text(*placement.tokens_per_second) : "";
}

std::string generation_text(const Placement& placement) {
    std::string words = "an estimated " + speed_text(placement) + " tokens a second";
    if (!placement.least_tokens_per_second) {
        return words + "; the error of this estimate is unknown";
    }
    words += ", most likely " + rate_text(*placement.tokens_per_second);
    if (const auto full = placement.full_context_tokens_per_second) {
        words += text::format(" ({} with a full context)", rate_text(*full));
    }
    return words;
}

/// The quantisation, or the file's name if several variants have that quantisation.
std::string variant_label(const Variant& variant, const Fit& answer) {
    const auto& quantization = variant.model.quantization;
    const auto is_alike = [&](const Variant& each) {
        return each.model.quantization == quantization;
    };
    if (quantization && std::ranges::count_if(answer.variants, is_alike) == 1) {
        return *quantization;
    }
    std::string name = variant.model.reference;
    name.erase(0, name.find_last_of("/\\:") + 1);
    return name.ends_with(".gguf") ? name.substr(0, name.rfind('.')) : name;
}

std::string context_text(const Variant& variant, const Placement& placement) {
    const std::uint64_t most = placement.max_context.value_or(0);
    const auto sequences = static_cast<std::uint64_t>(variant.options.parallel);
    const auto trained = variant.model.trained_context;
    std::string words = text::format("up to {} tokens", most);
    if (most > variant.options.context) {
        words += text::format(" (with --context {})", most);
    }
    if (most / sequences == trained) {
        return words + ", all that the model was trained for";
    }
    const bool offloads = placement.strategy == Strategy::experts_on_cpu ||
                          placement.strategy == Strategy::layers_on_cpu;
    return words + " in this placement" +
           (offloads ? "; a longer context may fit if more of the model moves to the CPU" : "");
}

std::string limits_text(const Variant& variant, const Placement& placement) {
    const ModelOptions& options = variant.options;
    const int batch = placement.max_batch.value_or(0);
    const char* remark =
        placement.max_sequence == variant.model.trained_context ? ", the model's limit" : "";
    if (options.train) {
        return text::format("--batch {}, or --sequence {}{}", batch,
                            placement.max_sequence.value_or(0), remark);
    }
    const std::uint64_t length = *options.context / static_cast<std::uint64_t>(options.parallel);
    return text::format("--parallel {} with --context {}, or --context {}{}", batch,
                        length * static_cast<std::uint64_t>(batch),
                        placement.max_context.value_or(0), remark);
}

class Report {
public:
    Report(const Terminal& out, const Inventory& inventory)
        : out_(out), inventory_(inventory), with_node_(has_several_nodes(inventory)) {}

    void print(const Fit& answer) const {
        // Skips draft models, which can fit but are never chosen as the best.
        const auto miss = std::ranges::find_if(
            answer.variants, [](const Variant& each) { return each.fits != true; });
        const Variant& shown = answer.best ? answer.variants[*answer.best] : *miss;
        if (answer.variants.size() > 1) {
            print_variants(answer);
            print_heading(answer.best ? "The best that fits" : "The smallest");
        }
        print_summary(out_, shown);
        out_.write("\n");
        if (!shown.fits) {
            out_.paragraph("Unknown: ", shown.reason, Style::yellow);
        } else if (!*shown.fits && !shown.placements.empty()) {
            out_.paragraph("Not now: ", shown.reason, Style::yellow);
        } else {
            out_.paragraph(*shown.fits ? "Yes: " : "No: ", shown.reason,
                           *shown.fits ? Style::green : Style::red);
        }
        for (const std::string& warning : shown.warnings) {
            out_.paragraph("Warning: ", warning, Style::yellow);
        }
        if (!shown.placements.empty()) {
            print_placement(shown, shown.placements.front());
            print_others(std::span(shown.placements).subspan(1));
        }
        out_.write(shown.hints.empty() ? "" : "\n");
        for (const std::string& hint : shown.hints) {
            out_.paragraph("Hint: ", hint, Style::yellow);
        }
        if (!shown.assumed_calls.empty()) {
            print_heading("Sized for");
        }
        for (const std::string& call : shown.assumed_calls) {
            out_.write("  " + out_.paint(call) + "\n");
        }
        print_heading(shown.accuracy == Accuracy::approximate
                          ? "Assumptions (the sizes are approximate)"
                          : "Assumptions");
        for (const std::string& assumption : shown.assumptions) {
            out_.paragraph("  - ", assumption);
        }
    }

private:
    void print_heading(std::string_view heading) const {
        out_.write("\n" + out_.paint(heading, Style::bold) + "\n");
    }

    [[nodiscard]] const Device& device_of(const Placement& placement,
                                          const PlacedPart& part) const {
        return *std::ranges::find_if(inventory_.devices, [&](const Device& each) {
            return each.id == part.id && each.node == placement.node;
        });
    }

    [[nodiscard]] std::string where(const Placement& placement) const {
        std::vector<std::string> handles;
        handles.reserve(placement.devices.size());
        for (const PlacedPart& part : placement.devices) {
            handles.push_back(
                short_name(device_of(placement, part), with_node_ && handles.empty()));
        }
        return text::join(handles, " + ") +
               (placement.strategy == Strategy::experts_on_cpu ? " (experts)" : "");
    }

    /// The cells under `placement_columns`.
    [[nodiscard]] std::vector<Cell> placement_cells(const Placement& placement) const {
        const Style style = placement.strategy > Strategy::split ? Style::yellow : Style::green;
        return {placement.fits_now ? Cell{"now", style} : Cell{"when idle", Style::yellow},
                {where(placement)},
                {placement.max_context ? std::to_string(*placement.max_context) : ""},
                {placement.max_batch ? std::to_string(*placement.max_batch) : ""},
                {speed_text(placement)}};
    }

    static std::vector<Column> placement_columns() {
        return {{.heading = "FITS"},
                {.heading = "ON", .min_width = 12},
                {.heading = "MAX CONTEXT", .align_right = true, .drop_order = 1},
                {.heading = "MAX BATCH", .align_right = true, .drop_order = 1},
                {.heading = "EST. TOKENS/S", .align_right = true, .drop_order = 2}};
    }

    void print_variants(const Fit& answer) const {
        std::vector<Column> columns{{.heading = "  QUANT", .min_width = 12},
                                    {.heading = "NEEDS", .align_right = true}};
        std::ranges::copy(placement_columns(), std::back_inserter(columns));
        Table table(columns);
        for (const Variant& variant : answer.variants) {
            const bool best = answer.best && &variant == &answer.variants[*answer.best];
            const auto& total = variant.memory.total_bytes;
            std::vector<Cell> row{
                {(best ? "* " : "  ") + variant_label(variant, answer),
                 best ? Style::bold : Style::plain},
                {total ? to_string(*total) : "over " + to_string(variant.memory.weights_bytes)}};
            if (!variant.placements.empty()) {
                std::ranges::copy(placement_cells(variant.placements[0]), std::back_inserter(row));
            } else if (variant.short_by_bytes) {
                row.insert(row.end(),
                           {{"no", Style::red}, {to_string(*variant.short_by_bytes) + " short"}});
            } else {
                row.push_back({variant.fits ? "no" : "unknown", Style::red});
            }
            row.resize(columns.size());
            table.add(std::move(row));
        }
        table.print(out_);
    }

    void print_bars(const Placement& placement, bool trains) const {
        Table table(
            {{.heading = "DEVICE"},
             {.heading = "NAME", .min_width = 12, .drop_order = 2},
             {.heading = "LAYERS", .align_right = true, .drop_order = 1},
             {.heading = "MEMORY", .drop_order = 3},
             {.heading = "TAKES", .align_right = true},
             {.heading = placement.fits_now ? "AVAILABLE" : "WHEN IDLE", .align_right = true}});
        std::vector<PlacedPart> parts = placement.devices;
        if (placement.host) {
            parts.push_back(*placement.host);
        }
        for (const PlacedPart& part : parts) {
            const Device& device = device_of(placement, part);
            const auto room = placement.fits_now ? part.available_bytes : part.idle_bytes;
            table.add({{short_name(device, with_node_)},
                       name_cell(device),
                       {std::to_string(part.layers)},
                       {room ? parts_bar(out_, part, *room) : ""},
                       {to_string(part.bytes)},
                       {room ? to_string(*room) : "unknown"}});
        }
        out_.write("\n");
        table.print(out_);
        out_.write(out_.paint(parts_legend(out_, trains), Style::dim) + "\n\n");
    }

    void print_placement(const Variant& variant, const Placement& placement) const {
        print_bars(placement, variant.options.train.has_value());
        if (placement.max_batch) {
            out_.paragraph("At most: ", limits_text(variant, placement), Style::bold);
            return;
        }
        out_.paragraph("Context: ", context_text(variant, placement), Style::bold);
        if (placement.tokens_per_second) {
            out_.paragraph("Speed:   ", generation_text(placement), Style::bold);
        } else if (variant.model.kind == ModelKind::generator) {
            out_.paragraph("Speed:   ", "unknown until `berth bench` has measured these devices",
                           Style::bold);
        }
        if (const auto prompt = placement.prompt_tokens_per_second) {
            out_.paragraph("Prompt:  ", "roughly " + rate_text(*prompt) + " tokens a second",
                           Style::bold);
        }
        if (placement.argv.empty()) {
            return;
        }
        const std::string heading = placement.fits_now ? "Run" : "Run when idle";
        print_heading(with_node_ ? heading + ", on " + placement.node : heading);
        // One line, so that it can be pasted.
        out_.write("  " + out_.paint(text::shell_line(placement.environment, placement.argv)) +
                   "\n");
    }

    void print_others(std::span<const Placement> others) const {
        if (others.empty()) {
            return;
        }
        print_heading("Other placements");
        Table table(placement_columns());
        for (const Placement& placement :
             others.first(std::min(others.size(), max_other_placements))) {
            table.add(placement_cells(placement));
        }
        table.print(out_);
    }

    const Terminal& out_;
    const Inventory& inventory_;
    bool with_node_;
};

Exit run_fit(const Invocation& invocation) {
    const Inventory inventory = settings::discover_for_need(invocation);
    const Fit answer = settings::fit_at_location(inventory, invocation);
    if (invocation.json) {
        print_json(invocation, to_json(answer));
    } else {
        if (invocation.model) {
            Report(invocation.out, inventory).print(answer);
        } else {
            print_known_models(invocation, inventory, answer);
            print_details_line(invocation, answer);
        }
        print_diagnostics(invocation, answer.diagnostics);
    }
    return settings::status_of(answer);
}

}  // namespace

Command fit_command() {
    const std::vector<Flag> own{
        model_flag("MODEL", "The model to size."),
        setting_flag("--count", "N",
                     "Use exactly N GPUs. Default: as many as the model needs, or 1 with --train."),
        setting_flag("--location", "PLACE",
                     "Where the devices may be. Values: local (this machine), network (other "
                     "nodes), any. Default: any."),
        setting_flag("--all", "",
                     "Without MODEL, list every model that fits, not only the largest.")};
    return {.name = "fit",
            .summary = "Show whether a model fits, on which devices, and how fast it runs",
            .details =
                "Reads only the model's headers, not its weights. Exits with 1 if the model "
                "does not fit.\n"
                "Without MODEL, lists the well-known models and the models on this disk that "
                "fit. Of the model's options, that list accepts --context, --parallel, "
                "--kv-type and --flash-attention.",
            .examples =
                "berth fit                                  # what can I run?\n"
                "berth fit unsloth/Qwen3-30B-A3B-GGUF       # which quantisation fits?\n"
                "berth fit Qwen/Qwen3-32B --quant Q4_K_M\n"
                "berth fit model.gguf --context 32k --kv-type q8_0\n"
                "berth fit ollama:llama3.3 --assume \"2x RTX 3090\"\n"
                "berth fit Qwen/Qwen3-8B --parallel 16 --context 128k\n"
                "berth fit Qwen/Qwen3-8B --train qlora --gradient-checkpointing",
            .flags = joined_flags({own, model_option_flags(), source_flags()}),
            .run = run_fit};
}

}  // namespace berth::app
