#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/fields.hpp"
#include "base/json.hpp"
#include "base/values.hpp"
#include "model/constraint.hpp"
#include "model/network.hpp"

namespace berth {

struct RequestedDevice {
  std::string name;
  std::optional<uint64_t> count;
  List<Constraint> constraints;
  List<Affinity> affinities;
  bool operator==(const RequestedDevice&) const = default;
};
BOOST_DESCRIBE_STRUCT(RequestedDevice, (), (name, count, constraints, affinities))

struct NumaResource {
  std::string affinity;
  StringList devices;
  bool operator==(const NumaResource&) const = default;
};
BOOST_DESCRIBE_STRUCT(NumaResource, (), (affinity, devices))

// What one task asks for.
struct Resources {
  std::optional<int> cpu;  // In MHz.
  std::optional<int> cores;
  std::optional<int> memory_mb;
  std::optional<int> memory_max_mb;
  std::optional<int> disk_mb;
  List<NetworkResource> networks;
  List<RequestedDevice> devices;
  std::optional<NumaResource> numa;
  std::optional<int> secrets_mb;
  std::optional<int> iops;
  bool operator==(const Resources&) const = default;
};
BOOST_DESCRIBE_STRUCT(Resources, (),
                      (cpu, cores, memory_mb, memory_max_mb, disk_mb, networks, devices, numa, secrets_mb,
                       iops))
BERTH_DECLARE_JSON(Resources);

struct EphemeralDisk {
  std::optional<bool> sticky;
  std::optional<bool> migrate;
  std::optional<int> size_mb;
  bool operator==(const EphemeralDisk&) const = default;
};
BOOST_DESCRIBE_STRUCT(EphemeralDisk, (), (sticky, migrate, size_mb))

}  // namespace berth
