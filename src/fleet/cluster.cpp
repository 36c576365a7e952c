#include "fleet/cluster.hpp"

#include "catalog/assume.hpp"
#include "catalog/enrich.hpp"
#include "catalog/names.hpp"
#include "core/fields.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace berth::remote {
namespace {

template <class Value>
std::optional<Value> first_entry(const std::map<std::string, Value>& table,
                                 const std::vector<std::string_view>& keys) {
    for (const std::string_view key : keys) {
        if (const auto found = table.find(text::lower(key)); found != table.end()) {
            return found->second;
        }
    }
    return std::nullopt;
}

/// Keeps the products of about that size, if there are any.
void narrow_by_memory(catalog::Match& product, Bytes memory) {
    const auto differs = [&](const catalog::Row& row) {
        const double sold = text::number(row.cell("memory_gib")).value_or(0) * 0x1p30;
        const auto stated = static_cast<double>(memory.count());
        return stated < sold * 0.8 || stated > sold * 1.05;
    };
    if (!std::ranges::all_of(product.rows, differs)) {
        std::erase_if(product.rows, differs);
    }
}

/// The size that the driver would report if the catalog has it, and otherwise the advertised size.
std::optional<Bytes> size_of(const catalog::Match& product) {
    const auto reported = product.size("reported_memory_mib", 1_MiB);
    return reported ? reported : product.size("memory_gib", 1_GiB);
}

/// A virtual GPU or a partition has its card's name, but at most half of its memory.
bool is_fraction_of(const catalog::Match& product, Bytes memory) {
    return !product.rows.empty() && std::ranges::all_of(product.rows, [&](const catalog::Row& row) {
        const double sold = text::number(row.cell("memory_gib")).value_or(0) * 0x1p30;
        return static_cast<double>(memory.count()) <= sold / 2;
    });
}

/// If the matching products differ in bandwidth, the lowest is the safe figure.
std::optional<std::uint64_t> least_bandwidth(const catalog::Match& product) {
    std::optional<double> least;
    for (const catalog::Row& row : product.rows) {
        const auto figure = text::number(row.cell("bandwidth_gbps"));
        if (!figure) {
            return std::nullopt;
        }
        least = std::min(least.value_or(*figure), *figure);
    }
    return least ? std::optional(static_cast<std::uint64_t>(*least * 1e9)) : std::nullopt;
}

}  // namespace

std::optional<Bytes> HostMemory::available() const {
    if (!total || !allocated) {
        return std::nullopt;
    }
    return *total - std::min(*allocated + reserved.value_or(Bytes{}), *total);
}

Member& Cluster::add_node(Node node, const std::string& problem) {
    check_length(node.name);
    check_length(node.version.value_or(""));
    for (const auto& [label, value] : node.labels) {
        check_length(label);
        check_length(value);
    }
    if (!problem.empty()) {
        node.status = DeviceStatus::offline;
        node.status_reason = problem;
    }
    return members_.emplace_back(Member{.node = std::move(node)});
}

Device& Cluster::add(Device device, const Availability& availability) {
    Member& member = members_.back();
    if (member.inventory.devices.size() == max_devices_per_node ||
        ++devices_ > max_cluster_devices) {
        throw Error(ErrorCode::invalid_input,
                    text::format("it reports more than {} devices on a node, or {} in total",
                                 max_devices_per_node, max_cluster_devices));
    }
    const auto& [status, reason] = member.node.status_reason
                                       ? Availability::offline(*member.node.status_reason)
                                       : availability;
    device.status = status;
    if (!reason.empty()) {
        device.status_reason = reason;
    }
    if (status == DeviceStatus::offline) {
        set_fact(device, device.memory.available_bytes, std::nullopt, source_);
    }
    credit(device, source_);
    return member.inventory.devices.emplace_back(std::move(device));
}

void Cluster::add_cpu(int threads, const HostMemory& memory, const Availability& availability) {
    Device cpu{.id = "cpu", .name = "CPU", .type = DeviceType::cpu};
    cpu.accelerators = {Accelerator::none};
    cpu.compute_units = threads;
    cpu.cpu.threads = threads;
    cpu.memory.total_bytes = memory.total;
    cpu.memory.reserved_bytes = memory.reserved;
    cpu.memory.available_bytes = memory.available();
    add(std::move(cpu), availability);
}

Device Cluster::describe(const GpuKind& kind, const std::string& model,
                         std::optional<Bytes> stated) const {
    Device gpu{.name = kind.name, .type = DeviceType::gpu};
    gpu.compute_capability = kind.compute_capability;
    gpu.memory.total_bytes = kind.memory;
    if (!kind.vendor.empty()) {
        gpu.vendor = kind.vendor;
    }
    credit(gpu, source_);
    fill_fact(gpu, gpu.memory.total_bytes, stated, Source::config);

    catalog::Match product = catalog::match_site_name(model);
    std::erase_if(product.rows, [&](const catalog::Row& row) {
        return gpu.vendor && row.cell("vendor") != gpu.vendor;
    });
    std::optional<Bytes>& memory = gpu.memory.total_bytes;
    if (memory && (kind.whole || kind.parts > 1)) {
        narrow_by_memory(product, *memory);
    }
    const std::optional<Bytes> card = size_of(product);
    if (kind.memory_is_nominal && card && kind.memory > card) {
        set_fact(gpu, memory, card, Source::catalog);
    }
    if (const auto undivided = memory ? memory : card; undivided && kind.parts > 1) {
        const std::uint64_t mebibytes = undivided->count() >> 20U;
        set_fact(gpu, memory, 1_MiB * (mebibytes / static_cast<std::uint64_t>(kind.parts)),
                 Source::derived);
    }
    if (!kind.whole || (kind.memory && is_fraction_of(product, *kind.memory))) {
        // Marking it as a partition keeps it out of groups, and stops it from getting the whole
        // card's figures. See is_mig_slice().
        set_fact(gpu, gpu.partition, "0", source_);
    }
    fill_fact(gpu, gpu.vendor, product.text("vendor"), Source::catalog);
    if (gpu.vendor) {
        fill_fact(gpu, gpu.accelerators, {catalog::native_accelerator(*gpu.vendor)},
                  Source::derived);
    }
    catalog::enrich_as(gpu, product);
    if (!gpu.partition) {
        fill_fact(gpu, gpu.memory.bandwidth_bytes_per_second, least_bandwidth(product),
                  Source::derived);
    }
    return gpu;
}

Device& Cluster::add_gpu(GpuKind kind, Resource resource, const Availability& availability,
                         const std::vector<std::string_view>& aliases) {
    Member& member = members_.back();
    check_length(kind.name);
    std::vector<std::string_view> keys{member.node.name, kind.name};
    keys.insert(keys.end(), aliases.begin(), aliases.end());
    const std::string model =
        first_entry(gpus_->models, keys).value_or(kind.model.empty() ? kind.name : kind.model);
    const std::optional<Bytes> stated = first_entry(gpus_->memory, keys);

    // A cluster has thousands of GPUs of a few kinds, and the catalog is slow to search.
    const auto [known, is_new] = described_.try_emplace({std::move(kind), model, stated});
    if (is_new) {
        known->second = describe(std::get<GpuKind>(known->first), model, stated);
    }
    Device gpu = known->second;
    const std::string number = std::to_string(member.inventory.devices.size());
    gpu.id = "gpu" + number;
    if (gpu.partition) {
        gpu.partition = number;
    }
    // The scheduler never allocates an offline GPU, so a request does not need to exclude it.
    if (availability.status != DeviceStatus::offline) {
        member.resources[gpu.id] = std::move(resource);
    }
    // A job gets the whole of a device, or none of it.
    if (availability.status && gpu.memory.total_bytes) {
        const bool is_free = availability.status == DeviceStatus::available;
        set_fact(gpu, gpu.memory.available_bytes, is_free ? gpu.memory.total_bytes : Bytes{},
                 Source::derived);
    }
    return add(std::move(gpu), availability);
}

Answer Cluster::finish() {
    if (members_.empty()) {
        throw Error(ErrorCode::invalid_input, "it lists no nodes",
                    source_ == Source::slurm ? "`sinfo` lists the partitions" : "");
    }
    return std::move(members_);
}

}  // namespace berth::remote
