// The well-known models of data/models.csv.
#pragma once

#include "models/contents.hpp"

namespace berth::models {

/// With the cache's type under its usual name. Throws Error for options that no model could take.
/// model.cpp has it.
ModelOptions checked(ModelOptions options);

}  // namespace berth::models

namespace berth::models::known {

/// A model as llama.cpp's converter would write it.
class TableModel {
public:
    TableModel(std::string_view name, const Metadata& config);

    [[nodiscard]] double parameters() const { return parameters_; }

    /// Whether it is published in MXFP4, and so has that quantisation alone.
    [[nodiscard]] bool is_packed() const { return is_packed_; }

    /// Throws Error for options that llama.cpp would refuse.
    [[nodiscard]] ModelVariant variant(std::string_view mix, const ModelOptions& options);

private:
    std::string reference_;
    Weights file_;
    std::vector<std::string> types_;  ///< Of its tensors, before any quantisation.
    double parameters_ = 0;
    bool is_packed_;
};

/// One at a time, since all their tensors together would take megabytes.
void for_each_table_model(const std::function<void(TableModel&)>& visit);

/// The model of that name, in any letter case: "hf:ORG/REPO" or "ORG/REPO".
std::optional<TableModel> find_table_model(std::string_view reference);

/// "hf:ORG/REPO" for a name that lacks its publisher.
std::optional<std::string> with_publisher(std::string_view name);

}  // namespace berth::models::known
