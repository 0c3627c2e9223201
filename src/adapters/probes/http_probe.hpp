#pragma once

#include "probes/dialer.hpp"

namespace berth::probes {

// As Prober::probe(). It follows redirects, and a status below 400 passes.
Subscription probe_http(Dialer& dialer, const client::OfferedCheck& check,
                        std::function<void(client::CheckOutcome)> done);

}  // namespace berth::probes
