#include "models/engine.hpp"
#include "models/known/table.hpp"
#include "models/memory/ollama_files.hpp"
#include "models/readers/ollama.hpp"
#include "models/readers/ollama_name.hpp"
#include "os/files.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

namespace berth {
namespace models {
namespace {

constexpr std::uint64_t context_limit = 1U << 30U;
constexpr int max_parallel = 65536;

void check(const ModelOptions& options) {
    if (options.parallel < 1 || options.parallel > max_parallel) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("parallel must be between 1 and {}", max_parallel));
    }
    const auto sequences = static_cast<std::uint64_t>(options.parallel);
    if (options.context && (*options.context < sequences || *options.context > context_limit)) {
        throw Error(
            ErrorCode::invalid_argument,
            text::format("the context must be between {} and {} tokens", sequences, context_limit),
            "the context counts the tokens of all sequences together");
    }
    if (options.count.value_or(1) < 1) {
        throw Error(ErrorCode::invalid_argument, "the count must be at least 1");
    }
    const ModelOptions usual;
    const bool is_for_training =
        options.batch || options.sequence || options.gradient_checkpointing ||
        options.optimizer != usual.optimizer || options.accumulation != usual.accumulation ||
        options.lora_rank != usual.lora_rank || !options.lora_targets.empty() ||
        options.sharding != usual.sharding;
    if (is_for_training && !options.train) {
        throw Error(
            ErrorCode::invalid_argument, "training options were given without a training method",
            "add --train full, lora or qlora; for inference, give --parallel and --context");
    }
}

/// Also accepts the names that PyTorch and others use for the unquantised types.
std::string cache_type_name(std::string_view written) {
    const std::string name = text::lower(text::trim(written));
    if (name == "fp16" || name == "float16" || name == "half") {
        return "f16";
    }
    if (name == "fp32" || name == "float32") {
        return "f32";
    }
    return name == "bfloat16" ? "bf16" : name;
}

void warn(Contents& contents, const std::string& message) {
    add_once(contents.diagnostics, Diagnostic{"model", Level::warning, "model_files", message});
}

Engine engine_for(const Header& header, const std::string& reference, const ModelOptions& options) {
    if (options.engine || options.train) {
        return options.engine.value_or(Engine::transformers);
    }
    return ollama_name(reference) ? Engine::ollama : default_engine(header, options);
}

/// A file given by path gets only a warning, because a fork of llama.cpp may load it.
void check_use_without_ollama(Header& header, const std::string& reference, Engine engine) {
    const bool is_ollamas = ollama_name(reference).has_value();
    const auto why =
        engine == Engine::llama_cpp ? why_only_ollama_loads(header.model) : std::nullopt;
    if (why) {
        const std::string problem = "llama.cpp cannot load this Ollama file: " + *why;
        if (is_ollamas) {
            refuse_options(problem, "leave out --engine, or choose a GGUF conversion on the Hub");
        }
        header.warnings.push_back(problem + "; to run it with Ollama, write ollama:NAME");
    }
    if (is_ollamas && header.model.path.empty()) {
        refuse_options(
            text::format("{} needs the model's file, which is not pulled yet", to_string(engine)),
            "`ollama pull` it, or leave out --engine");
    }
}

ModelVariant make_variant(Header header, const std::string& reference, ModelOptions options) {
    options.engine = engine_for(header, reference, options);
    if (options.engine != Engine::ollama && !options.train) {
        check_use_without_ollama(header, reference, *options.engine);
    }
    options.kv_type = cache_type_name(options.kv_type);
    ModelVariant variant{.header = std::move(header), .options = std::move(options)};
    variant.network.facts.reference = reference;
    table_of(*variant.options.engine).load(variant);

    Header& loaded = variant.header;
    ModelFacts& facts = variant.network.facts;
    facts.reference = loaded.repository.empty() || loaded.adapter ? reference : "hf:" + loaded.name;
    if (!loaded.quantization.empty()) {
        facts.quantization = loaded.quantization;
    }
    if (loaded.adapter) {
        facts.base = loaded.adapter->base;
    }
    // The rules need only the network from here on.
    loaded.model.tensors = std::vector<Tensor>();
    check_options(variant);
    return variant;
}

/// A variant that rejects the options is skipped. It is an error only if every variant does.
void add_variants(Contents& contents, std::vector<Header> headers, const std::string& reference,
                  const ModelOptions& options) {
    std::optional<Error> first_refusal;
    for (Header& header : headers) {
        for (const std::string& warning : header.warnings) {
            warn(contents, warning);
        }
        const std::string own = headers.size() == 1 ? reference : header.model.path;
        const std::string name = header.name;
        try {
            contents.variants.push_back(make_variant(std::move(header), own, options));
            for (const std::string& warning : contents.variants.back().header.warnings) {
                warn(contents, warning);
            }
        } catch (const Error& error) {
            first_refusal = first_refusal.value_or(error);
            warn(contents, text::concat(name, " is left out: ", error.what()));
        }
    }
    if (contents.variants.empty() && first_refusal) {
        throw Error(*first_refusal);
    }
}

/// With --quant, a well-known model is sized from berth's table, which works offline and for gated
/// models.
std::optional<ModelVariant> from_table(const std::string& reference, const ModelOptions& options) {
    const bool is_for_llama_cpp = options.quant && !options.train &&
                                  options.engine.value_or(Engine::llama_cpp) == Engine::llama_cpp;
    if (!is_for_llama_cpp || os::kind_of(reference) != os::FileKind::missing) {
        return std::nullopt;
    }
    auto model = known::find_table_model(reference);
    return model ? std::optional(model->variant(*options.quant, checked(options))) : std::nullopt;
}

}  // namespace

ModelOptions checked(ModelOptions options) {
    check(options);
    options.kv_type = cache_type_name(options.kv_type);
    return options;
}

std::optional<std::string_view> ollama_name(std::string_view reference) {
    constexpr std::string_view scheme = "ollama:";
    reference = text::trim(reference);
    if (!text::starts_with_ignoring_case(reference, scheme)) {
        return std::nullopt;
    }
    return reference.substr(scheme.size());
}

}  // namespace models

Model::Model(std::string reference, ModelOptions options, const Progress& progress,
             std::optional<std::chrono::milliseconds> timeout)
    : reference_(std::move(reference)), options_(std::move(options)) {
    reference_ = models::readers::as_ollama_reference(reference_).value_or(reference_);
    models::check(options_);
    auto contents = std::make_shared<models::Contents>();
    contents_ = contents;
    if (auto variant = models::from_table(reference_, options_)) {
        contents->variants.push_back(std::move(*variant));
        return;
    }
    std::vector<models::Header> headers;
    try {
        headers = models::read_headers(
            reference_, {.deadline = timeout ? os::Clock::now() + *timeout : os::Deadline::max(),
                         .progress = progress});
    } catch (const Error& error) {
        if (const auto meant = models::known::with_publisher(reference_);
            meant && os::kind_of(reference_) == os::FileKind::missing) {
            throw Error(error.code(), error.what(), text::concat("did you mean ", *meant, "?"));
        }
        if (error.code() == ErrorCode::invalid_argument || !models::ollama_name(reference_)) {
            throw;
        }
        contents->absence = error;
    }
    models::add_variants(*contents, std::move(headers), reference_, options_);
}

}  // namespace berth
