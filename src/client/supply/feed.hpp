#pragma once

#include <functional>

#include "base/result.hpp"
#include "base/values.hpp"
#include "runtime/lifetime.hpp"
#include "tmpl/query.hpp"

namespace berth::client {

// Hears how a lookup stands: first as soon as that is known, then at each change. It never runs inside the
// call that registered it, and must end no subscription. A failure is never final.
using Listener = std::function<void(const Result<Ref<tmpl::Answer>>&)>;

using Feed = std::function<Subscription(const tmpl::Query&, Listener)>;

}  // namespace berth::client
