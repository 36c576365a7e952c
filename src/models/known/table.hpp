// The well-known models of data/models.csv.
#pragma once

#include "models/contents.hpp"

namespace berth::models {

/// Normalises the cache type's name. Throws Error for options that no model accepts. Defined in
/// model.cpp.
ModelOptions checked(ModelOptions options);

}  // namespace berth::models

namespace berth::models::known {

/// A model as llama.cpp's converter would write it.
class TableModel {
public:
    TableModel(std::string_view name, const Metadata& config);

    [[nodiscard]] double parameters() const { return parameters_; }

    /// Whether the model is published in MXFP4, which is then its only quantisation.
    [[nodiscard]] bool is_packed() const { return is_packed_; }

    /// Throws Error for options that llama.cpp would refuse.
    [[nodiscard]] ModelVariant variant(std::string_view mix, const ModelOptions& options);

private:
    std::string reference_;
    Weights file_;
    std::vector<std::string> types_;  ///< The tensors' types before quantisation.
    double parameters_ = 0;
    bool is_packed_;
};

/// Visits one model at a time, because all their tensors together would take megabytes.
void for_each_table_model(const std::function<void(TableModel&)>& visit);

/// Finds a model by "hf:ORG/REPO" or "ORG/REPO", ignoring case.
std::optional<TableModel> find_table_model(std::string_view reference);

/// Completes a known model's bare name to "hf:ORG/REPO".
std::optional<std::string> with_publisher(std::string_view name);

}  // namespace berth::models::known
