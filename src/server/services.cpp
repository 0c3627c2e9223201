#include "server/services.hpp"

#include <algorithm>
#include <utility>

namespace berth::server {

Ref<ServiceInstances> services_as_reported(const Allocation& alloc, ServiceInstances reported,
                                           uint64_t index) {
  if (reported.empty() || has_ended(alloc)) return nullptr;
  const ServiceInstances none;
  const ServiceInstances& stored = alloc.services ? *alloc.services : none;
  for (ServiceInstance& instance : reported) {
    const auto known = std::ranges::find(stored, instance.id, &ServiceInstance::id);
    const bool is_new = known == stored.end();
    instance.deleted = !is_new && known->deleted;
    instance.create_index = is_new ? index : known->create_index;
    instance.modify_index = is_new ? index : known->modify_index;
    if (!is_new && instance != *known) instance.modify_index = index;
  }
  return reported == stored ? alloc.services : share(std::move(reported));
}

Status delete_service(Edit& edit, const std::string& alloc_id, const std::string& instance_id) {
  const Ref<Allocation> stored = edit.state().find<Allocation>(alloc_id);
  ServiceInstances services = stored && stored->services ? *stored->services : ServiceInstances();
  const auto instance = std::ranges::find(services, instance_id, &ServiceInstance::id);
  if (instance == services.end()) return not_found("service registration not found: {}", quote(instance_id));
  instance->deleted = true;
  Allocation alloc = *stored;
  alloc.services = share(std::move(services));
  edit.put_quietly(std::move(alloc));
  return {};
}

}  // namespace berth::server
