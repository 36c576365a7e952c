// The tables of the answers that are made of devices, and of the records that other answers share.
#pragma once

#include "core/json_output.hpp"
#include "core/json_table.hpp"

namespace berth::json {

/// The document that --json prints for an answer.
template <HasTable Answer>
std::string document_of(const Answer& answer) {
    return json_document([&](Writer& writer) { write_rows(writer, answer); });
}

// Descriptions of keys that several answers have.
inline constexpr std::string_view about_complete =
    "False if a source timed out, crashed or was unreachable. A negative answer may then be wrong.";
inline constexpr std::string_view about_diagnostics =
    "Problems and notices from discovering the devices.";
inline constexpr std::string_view about_device_id = "The device's id.";
inline constexpr std::string_view about_device_node = "The name of the node that has the device.";
inline constexpr std::string_view about_device_name = "The device's product name.";
inline constexpr std::string_view about_short_name =
    "The name that berth's tables use for the device, such as cuda:1.";
inline constexpr std::string_view about_model_argv =
    "The engine's command that runs the requested model. Empty if no model was given.";

// A device's table is fields().
void write(Writer& writer, const Device& device);
void read(Value value, Device& device);

Table<ComputeCapability> table_of(Tag<ComputeCapability>);
Table<Process> table_of(Tag<Process>);
Table<Link> table_of(Tag<Link>);
Table<Xid> table_of(Tag<Xid>);
Table<RuntimeModel> table_of(Tag<RuntimeModel>);
Table<Runtime> table_of(Tag<Runtime>);
Table<Node> table_of(Tag<Node>);
Table<LeasedDevice> table_of(Tag<LeasedDevice>);
Table<LeaseRecord> table_of(Tag<LeaseRecord>);
Table<Diagnostic> table_of(Tag<Diagnostic>);
Table<Inventory> table_of(Tag<Inventory>);
Table<Resolution> table_of(Tag<Resolution>);

// Inventories come from files and from other nodes, so all their parts are read back.
// clang-format off
template <> inline constexpr bool is_read_back<ComputeCapability> = true;
template <> inline constexpr bool is_read_back<Process> = true;
template <> inline constexpr bool is_read_back<Link> = true;
template <> inline constexpr bool is_read_back<Xid> = true;
template <> inline constexpr bool is_read_back<RuntimeModel> = true;
template <> inline constexpr bool is_read_back<Runtime> = true;
template <> inline constexpr bool is_read_back<Node> = true;
template <> inline constexpr bool is_read_back<LeasedDevice> = true;
template <> inline constexpr bool is_read_back<LeaseRecord> = true;
template <> inline constexpr bool is_read_back<Diagnostic> = true;
template <> inline constexpr bool is_read_back<Inventory> = true;
// clang-format on

// These add a rule to what the table reads.
void read(Value value, ComputeCapability& capability);
void read(Value value, std::vector<Link>& links);
void read(Value value, Diagnostic& diagnostic);

// The types of the answers that have no public struct.
const Type& device_answer_type();
const Type& leases_answer_type();
const Type& topology_answer_type();
const Type& error_answer_type();

}  // namespace berth::json
