// Writes JSON documents.
#pragma once

#include <berth/json.hpp>

#include "core/json_writer.hpp"

namespace berth {

/// A probe's report: an inventory without the facts that are unknown.
std::string report_to_json(const Inventory& report);

/// One JSON document: the schema's number, then what `write_members` adds.
template <class WriteMembers>
std::string json_document(const WriteMembers& write_members) {
    json::Writer writer;
    writer.begin_object();
    writer.member("schema", json::schema);
    write_members(writer);
    writer.end_object();
    return writer.take();
}

}  // namespace berth
