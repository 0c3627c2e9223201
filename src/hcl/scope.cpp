#include <algorithm>
#include <utility>

#include "hcl/evaluator.hpp"

namespace berth::hcl {

// Either gives `name` a value, or lists the members of `name` that failed.
struct Scope::Binding {
  std::shared_ptr<const Binding> outer;
  std::string name;
  std::optional<Value> value;
  std::vector<std::string> failed;  // Sorted.
};

Scope Scope::with_runtime_references() const {
  Scope scope = *this;
  scope.runtime_references_ = true;
  return scope;
}

Scope Scope::with(std::string name, Value value) const {
  Scope scope = *this;
  scope.innermost_ = std::make_shared<const Binding>(Binding{innermost_, std::move(name), std::move(value)});
  return scope;
}

Scope Scope::with_failed(std::string_view root, std::vector<std::string> names) const {
  std::ranges::sort(names);
  Scope scope = *this;
  scope.innermost_ =
      std::make_shared<const Binding>(Binding{innermost_, std::string(root), {}, std::move(names)});
  return scope;
}

const Value* Scope::find(std::string_view name) const {
  for (const Binding* binding = innermost_.get(); binding != nullptr; binding = binding->outer.get()) {
    if (binding->value && binding->name == name) return &*binding->value;
  }
  return nullptr;
}

bool Scope::has_failed(std::string_view root, std::string_view name) const {
  for (const Binding* binding = innermost_.get(); binding != nullptr; binding = binding->outer.get()) {
    if (binding->name == root && std::ranges::binary_search(binding->failed, name)) return true;
  }
  return false;
}

std::vector<std::string_view> Scope::names() const {
  std::vector<std::string_view> names;
  for (const Binding* binding = innermost_.get(); binding != nullptr; binding = binding->outer.get()) {
    if (binding->value) names.emplace_back(binding->name);
  }
  return names;
}

}  // namespace berth::hcl
