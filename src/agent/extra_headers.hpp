#pragma once

#include "runtime/exchange.hpp"

namespace berth::agent {

// `handler`, with `headers` added to each response that does not set them itself.
Handler with_extra_headers(Handler handler, Headers headers);

}  // namespace berth::agent
