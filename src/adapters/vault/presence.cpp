#include "vault/presence.hpp"

#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "model/vault_rules.hpp"

namespace berth::vault {
namespace {

constexpr Duration pause_while_present = 1min;
constexpr Duration pause_while_absent = 2s;

}  // namespace

Presence::Presence(Executor& executor, Service& service, std::function<void(const StringMap&)> found)
    : executor_(executor), service_(service), found_(std::move(found)) {
  step_ = executor_.after(0s, [this] { ask(); });
}

void Presence::ask() {
  step_ = service_.describe([this](const Result<StringMap>& attributes) {
    if (std::exchange(is_present_, attributes.ok()) != attributes.ok()) {
      attributes ? log::info("vault: found {}", quote(attributes->at(vault_version_attribute)))
                 : log::warn("vault: {}", attributes.error().message);
    }
    if (attributes) found_(*attributes);
    step_ = executor_.after(attributes ? pause_while_present : pause_while_absent, [this] { ask(); });
  });
}

}  // namespace berth::vault
