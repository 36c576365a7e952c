// Output that several subcommands share.
#pragma once

#include "command.hpp"
#include "table.hpp"

namespace berth::app {

void print_json(const Invocation& invocation, const std::string& json);
void print_problem(const Terminal& terminal, Level level, std::string_view message,
                   std::string_view hint);
void print_hint(const Terminal& terminal, std::string_view hint);

/// Prints why each device was rejected, one line per device.
void print_rejections(const Terminal& terminal, const Resolution& resolution, bool with_node);

/// Warnings and errors, on standard error.
void print_diagnostics(const Invocation& invocation, const std::vector<Diagnostic>& diagnostics);

bool has_several_nodes(const Inventory& inventory);

/// display_name(), with a brief form that drops common words such as the vendor.
Cell name_cell(const Device& device);

/// A device's or a node's status, in its colour.
Cell status_cell(std::optional<DeviceStatus> status);

/// The value times `scale`, as a whole number with its unit. Empty where it is unknown.
Cell number_cell(std::optional<double> value, double scale, std::string_view unit);

/// An estimated rate, rounded to two significant digits.
std::string rate_text(double rate);

void print_devices(const Terminal& terminal, const std::vector<Device>& devices, bool with_node);

}  // namespace berth::app
