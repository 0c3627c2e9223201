#include "probes/prober.hpp"

#include <utility>

#include "probes/dialer.hpp"
#include "probes/grpc_probe.hpp"
#include "probes/http_probe.hpp"

namespace berth::probes {
namespace {

using client::CheckOutcome;

class NetworkProber final : public client::Prober {
 public:
  explicit NetworkProber(net::EventLoop& loop) : dialer_(loop), grpc_(dialer_) {}

  Subscription probe(const client::OfferedCheck& check, std::function<void(CheckOutcome)> done) override {
    if (check.spec.type == "http") return probe_http(dialer_, check, std::move(done));
    if (check.spec.type == "grpc") return grpc_.probe(check, std::move(done));
    return dialer_.dial(target_of(check, Security::none), [done = std::move(done)](const auto& stream) {
      done(stream ? CheckOutcome{client::CheckStatus::passing, "tcp ok"} : failed(stream.error()));
    });
  }

 private:
  Dialer dialer_;
  GrpcProbes grpc_;
};

}  // namespace

std::unique_ptr<client::Prober> make_prober(net::EventLoop& loop) {
  return std::make_unique<NetworkProber>(loop);
}

}  // namespace berth::probes
