#include "models/known/table.hpp"

#include "catalog/table.hpp"
#include "models/engine.hpp"
#include "models/quant/conversion.hpp"
#include "models/quant/quantize.hpp"
#include "support/text.hpp"

namespace berth::embedded {
extern const std::string_view models_csv;
}  // namespace berth::embedded

namespace berth::models::known {
namespace {

void add_to_config(Metadata& config, std::string_view key, std::string_view written) {
    if (const auto number = text::integer<std::uint32_t>(written)) {
        config.values.emplace(key, static_cast<double>(*number));
    } else if (written == "true" || written == "false") {
        config.values.emplace(key, written == "true");
    } else if (!written.empty()) {
        config.values.emplace(key, std::string(written));
    }
}

/// Columns are named after config.json's keys. The `more` column holds the rarer keys.
Metadata config_of_row(const catalog::Table& table, const catalog::Row& row) {
    Metadata config;
    for (const std::string_view column : table.columns()) {
        add_to_config(config, column, row.cell(column));
    }
    for (const std::string_view entry : row.list("more")) {
        const auto [key, value] = text::cut(entry, '=');
        add_to_config(config, key, value);
    }
    return config;
}

}  // namespace

TableModel::TableModel(std::string_view name, const Metadata& config)
    : reference_(text::concat("hf:", name)),
      file_(quant::converted(config)),
      is_packed_(config.has("quantization_config.quant_method")) {
    types_.reserve(file_.tensors.size());
    for (const Tensor& tensor : file_.tensors) {
        parameters_ += static_cast<double>(tensor.elements());
        types_.push_back(tensor.type);
    }
}

ModelVariant TableModel::variant(std::string_view mix, const ModelOptions& options) {
    mix = quant::mix_name(mix);
    for (std::size_t index = 0; index < types_.size(); ++index) {
        file_.tensors[index].type = types_[index];
    }
    quant::quantize(file_, mix);
    ModelVariant variant{.header = {.format = Format::safetensors},
                         .network = gguf_network(file_),
                         .options = options};
    variant.options.engine = Engine::llama_cpp;
    variant.options.quant = variant.network.facts.quantization = mix;
    variant.network.facts.reference = reference_;
    variant.network.notes.emplace_back(
        "the shape comes from berth's table of models, and covers only the text model");
    fill_in_context(variant);
    check_options(variant);
    return variant;
}

void for_each_table_model(const std::function<void(TableModel&)>& visit) {
    const catalog::Table table(embedded::models_csv);
    for (const catalog::Row& row : table.rows()) {
        TableModel model(row.cell("name"), config_of_row(table, row));
        visit(model);
    }
}

std::optional<TableModel> find_table_model(std::string_view reference) {
    reference = text::trim(reference);
    reference.remove_prefix(text::starts_with_ignoring_case(reference, "hf:") ? 3 : 0);
    const catalog::Table table(embedded::models_csv);
    for (const catalog::Row& row : table.rows()) {
        if (text::equals_ignoring_case(row.cell("name"), reference)) {
            return TableModel(row.cell("name"), config_of_row(table, row));
        }
    }
    return std::nullopt;
}

std::optional<std::string> with_publisher(std::string_view name) {
    const catalog::Table table(embedded::models_csv);
    for (const catalog::Row& row : table.rows()) {
        if (text::equals_ignoring_case(text::cut(row.cell("name"), '/').second, text::trim(name))) {
            return text::concat("hf:", row.cell("name"));
        }
    }
    return std::nullopt;
}

}  // namespace berth::models::known
