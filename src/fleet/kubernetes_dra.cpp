#include "fleet/kubernetes_dra.hpp"

#include "support/format.hpp"
#include "support/text.hpp"

namespace berth::remote {
namespace {

std::string_view dra_vendor(std::string_view driver) {
    for (const std::string_view vendor : {"nvidia", "amd", "intel"}) {
        if (driver == text::concat("gpu.", vendor, ".com")) {
            return vendor;
        }
    }
    return {};
}

/// A name may appear with or without its driver's domain as a prefix.
json::Value entry_of(json::Value table, const std::string& driver, std::string_view name) {
    return table[name].is_null() ? table[text::concat(driver, "/", name)] : table[name];
}

/// The scheduler ignores a taint whose effect is None or unknown.
bool bars_claims(json::Value taint) {
    return taint["effect"].text() == "NoSchedule" || taint["effect"].text() == "NoExecute";
}

/// Reads a list of counter sets, in which `name_key` holds the name of each.
void add_counters(Amounts& counters, json::Value sets, std::string_view name_key) {
    for (const json::Value set : sets.items()) {
        for (const json::Value counter : set["counters"].members()) {
            counters[text::concat(text_of(set[name_key]), "/", counter.key())] +=
                parse_quantity(text_of(counter["value"]));
        }
    }
}

/// The share that a claim gets if it does not state an amount.
double default_share(json::Value capacity) {
    const json::Value stated = capacity["requestPolicy"]["default"];
    return parse_quantity(text_of(stated.is_null() ? capacity["value"] : stated));
}

void read_capacity(SliceDevice& found, json::Value device) {
    const json::Value memory = entry_of(device["capacity"], found.driver, "memory");
    const double all = parse_quantity(text_of(memory["value"]));
    double bytes = all;
    GpuKind& kind = found.offer.kind;
    if (device["allowMultipleAllocations"].as_bool() == true) {
        for (const json::Value each : device["capacity"].members()) {
            found.capacity[std::string(each.key())] = parse_quantity(text_of(each["value"]));
            found.share[std::string(each.key())] = default_share(each);
        }
        bytes = std::min(default_share(memory), all);
        kind.whole = kind.whole && bytes == all && all > 0;
    }
    if (bytes > 0) {
        kind.memory = Bytes{static_cast<std::uint64_t>(bytes)};
    }
}

/// Empty if the device is not a compute GPU, for example if it is set aside for a virtual machine.
std::optional<SliceDevice> read_slice_device(json::Value device, const std::string& driver) {
    const auto attribute = [&](std::string_view name, std::string_view type = "string") {
        return text_of(entry_of(device["attributes"], driver, name)[type]);
    };
    const std::string type = attribute("type");
    if (type == "vfio") {
        return std::nullopt;
    }
    const std::string product = attribute("productName");
    SliceDevice found{
        .driver = driver,
        .name = text_of(device["name"]),
        .offer = {.kind = {.name = product,
                           .vendor = std::string(dra_vendor(driver)),
                           .model = product,
                           .whole = type != "mig" && !text::contains(type, "partition")},
                  .resource = {driver, driver, product},
                  .uuid = attribute("uuid")}};
    GpuKind& kind = found.offer.kind;
    if (type == "mig") {
        kind.name += " MIG " + attribute("profile");
        found.offer.resource.name = "mig.nvidia.com";
    }
    const std::string version = attribute("cudaComputeCapability", "version");
    if (const auto parts = text::split(version, '.'); parts.size() == 3) {
        kind.compute_capability = {text::integer<std::uint8_t>(parts[0]).value_or(0),
                                   text::integer<std::uint8_t>(parts[1]).value_or(0)};
    }
    read_capacity(found, device);
    add_counters(found.counters, device["consumesCounters"], "counterSet");
    for (const json::Value taint : device["taints"].items()) {
        if (bars_claims(taint)) {
            found.taint = text_of(taint["key"]);
        }
    }
    return found;
}

bool fits_beside(const Amounts& wanted, const Amounts& taken, const Amounts& limits) {
    return std::ranges::all_of(wanted, [&](const auto& each) {
        return each.second + amount_of(taken, each.first) <= amount_of(limits, each.first);
    });
}

Availability tainted_by(const std::string& key) {
    return Availability::offline(text::format("it has the taint '{}'", text::excerpt(key)));
}

}  // namespace

void DraState::read_slice(json::Value item) {
    const json::Value slice = item["spec"];
    const std::string driver = text_of(slice["driver"]);
    if (dra_vendor(driver).empty()) {
        return;
    }
    const std::string pool_name = text_of(slice["pool"]["name"]);
    const std::uint64_t generation = slice["pool"]["generation"].as_uint().value_or(0);
    Pool& pool = pools_[text::concat(driver, "/", pool_name)];
    if (generation > pool.generation) {
        pool = {generation};
    }
    if (generation == pool.generation) {
        add_counters(pool.counters, slice["sharedCounters"], "name");
    }
    for (const json::Value device : slice["devices"].items()) {
        if (auto found = read_slice_device(device, driver)) {
            found->pool = pool_name;
            found->generation = generation;
            const auto node = slice["nodeName"].is_null() ? device["nodeName"] : slice["nodeName"];
            slices_[text_of(node)].push_back(std::move(*found));
        }
    }
}

void DraState::read_claim(json::Value item) {
    for (const json::Value result : item["status"]["allocation"]["devices"]["results"].items()) {
        if (result["adminAccess"].as_bool() == true) {
            continue;
        }
        Claims& claims =
            claims_[text::concat(text_of(result["driver"]), "/", text_of(result["pool"]), "/",
                                 text_of(result["device"]))];
        claims.whole = claims.whole || result["shareID"].is_null();
        add_amounts(claims.shares, amounts_in(result["consumedCapacity"]));
    }
}

void DraState::read_taint_rule(json::Value item) {
    const json::Value selector = item["spec"]["deviceSelector"];
    const json::Value taint = item["spec"]["taint"];
    // The API says that a rule without a selector taints nothing, but the scheduler of 1.34 applies
    // it to every device.
    if (bars_claims(taint)) {
        taint_rules_.push_back(
            {text_of(selector["driver"]), text_of(selector["pool"]), text_of(selector["device"]),
             text_of(taint["key"]),
             !selector["selectors"].items().empty() || !selector["deviceClassName"].is_null()});
    }
}

std::vector<const SliceDevice*> DraState::devices_on(const std::string& node) const {
    std::vector<const SliceDevice*> current;
    if (const auto found = slices_.find(node); found != slices_.end()) {
        for (const SliceDevice& device : found->second) {
            if (device.generation == pools_.at(device.pool_key()).generation) {
                current.push_back(&device);
            }
        }
    }
    return current;
}

int DraState::claimed_on(const std::string& node) const {
    return static_cast<int>(std::ranges::count_if(
        devices_on(node), [&](const SliceDevice* each) { return claims_.contains(each->key()); }));
}

/// Ignores the counters that the device shares with other devices.
Availability DraState::availability_of(const SliceDevice& device) const {
    if (!device.taint.empty()) {
        return tainted_by(device.taint);
    }
    Availability availability = Availability::free();
    for (const TaintRule& rule : taint_rules_) {
        const auto selects = [](const std::string& wanted, const std::string& name) {
            return wanted.empty() || wanted == name;
        };
        if (selects(rule.driver, device.driver) && selects(rule.pool, device.pool) &&
            selects(rule.device, device.name)) {
            if (!rule.has_expression) {
                return tainted_by(rule.key);
            }
            availability = {.reason = text::format("it is unknown whether it has the taint '{}'",
                                                   text::excerpt(rule.key))};
        }
    }
    const auto claims = claims_.find(device.key());
    if (claims != claims_.end() &&
        (claims->second.whole ||
         !fits_beside(device.share, claims->second.shares, device.capacity))) {
        return Availability::busy("a pod holds it");
    }
    return availability;
}

std::vector<OfferedGpu> DraState::gpus_on(const std::string& node) const {
    const std::vector<const SliceDevice*> devices = devices_on(node);
    std::map<std::string, Amounts> claimed;  // The counters, by pool.
    for (const SliceDevice* device : devices) {
        if (claims_.contains(device->key())) {
            add_amounts(claimed[device->pool_key()], device->counters);
        }
    }
    std::vector<const SliceDevice*> largest_first = devices;
    std::ranges::stable_sort(largest_first, std::greater(), [](const SliceDevice* device) {
        return std::pair(device->offer.kind.whole, device->offer.kind.memory);
    });
    std::map<std::string, Amounts> listed = claimed;
    std::map<const SliceDevice*, Availability> shown;
    for (const SliceDevice* device : largest_first) {
        const std::string pool = device->pool_key();
        const Amounts& limits = pools_.at(pool).counters;
        const Availability availability = availability_of(*device);
        const bool is_barred = availability.status == DeviceStatus::offline;
        if (claims_.contains(device->key()) || (is_barred && device->offer.kind.whole)) {
            shown[device] = availability;
        } else if (fits_beside(device->counters, listed[pool], limits)) {
            shown[device] = availability;
            add_amounts(listed[pool], is_barred ? Amounts{} : device->counters);
        } else if (device->offer.kind.whole &&
                   !fits_beside(device->counters, claimed[pool], limits)) {
            shown[device] = Availability::busy("a pod holds a part of it");
        }
    }
    std::vector<OfferedGpu> gpus;
    for (const SliceDevice* device : devices) {
        if (const auto found = shown.find(device); found != shown.end()) {
            gpus.push_back(device->offer);
            gpus.back().availability = found->second;
        }
    }
    return gpus;
}

}  // namespace berth::remote
