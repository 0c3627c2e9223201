#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "client/interpolation.hpp"
#include "client/offered_service.hpp"
#include "client/service_address.hpp"
#include "client/service_rules.hpp"

namespace berth::client {

// What the texts of one allocation's services and checks may add up to, once every ${...} is filled in.
inline constexpr size_t max_service_text_bytes = size_t{256} << 10;

// Fills in the services of one allocation, as it is at one moment. Pure.
class ServiceResolver {
 public:
  // Gives a task's variables, or for null the group's.
  using VariablesOf = std::function<Variables(const Task*)>;

  // `alloc` has the network status that this node knows.
  ServiceResolver(const Allocation& alloc, VariablesOf variables_of)
      : alloc_(alloc), variables_of_(std::move(variables_of)) {}

  Result<OfferedService> resolve(const Offer& offer);

 private:
  const Variables& variables_of(const Task* task);
  Whereabouts whereabouts_of(const Offer& offer);
  std::string unique_id(const OfferedService& service, const std::string& port_label);
  Result<OfferedCheck> resolve_check(const Offer& offer, const Whereabouts& where, ServiceCheck check);

  void fill(std::string& text, const Variables& variables);
  void fill(StringList& texts, const Variables& variables);
  template <class Value>
  void fill(Map<Value>& entries, const Variables& variables);

  const Allocation& alloc_;
  VariablesOf variables_of_;
  std::map<const Task*, Variables> variables_;
  std::set<std::string> ids_;
  size_t text_bytes_ = 0;
};

}  // namespace berth::client
