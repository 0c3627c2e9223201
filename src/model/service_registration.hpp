#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.hpp"

// The built-in catalogue as the API shows it.
namespace berth {

// One instance of a service.
struct ServiceRegistration {
  std::string id;
  std::string service_name;
  std::string namespace_;
  std::string node_id;
  std::string datacenter;
  std::string job_id;
  std::string alloc_id;
  std::vector<std::string> tags;
  std::string address;
  int port = 0;
  bool healthy = false;  // Berth's own.
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  bool operator==(const ServiceRegistration&) const = default;
};
BOOST_DESCRIBE_STRUCT(ServiceRegistration, (),
                      (id, service_name, namespace_, node_id, datacenter, job_id, alloc_id, tags, address,
                       port, healthy, create_index, modify_index))

using Registrations = std::vector<Ref<ServiceRegistration>>;

struct ServiceStub {
  std::string service_name;
  std::vector<std::string> tags;  // Of all its instances.
};
BOOST_DESCRIBE_STRUCT(ServiceStub, (), (service_name, tags))

// A row of GET /v1/services.
struct NamespaceServices {
  std::string namespace_;
  std::vector<ServiceStub> services;
};
BOOST_DESCRIBE_STRUCT(NamespaceServices, (), (namespace_, services))

}  // namespace berth
