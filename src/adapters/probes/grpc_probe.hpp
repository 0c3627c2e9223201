#pragma once

#include <memory>

#include "probes/dialer.hpp"

namespace berth::csi_grpc {
class Completions;
}

namespace berth::probes {

// Checks by the gRPC health protocol, grpc.health.v1.Health/Check. gRPC's threads start with the first
// target that accepts a connection.
class GrpcProbes {
 public:
  explicit GrpcProbes(Dialer& dialer);
  ~GrpcProbes();

  // As Prober::probe().
  Subscription probe(const client::OfferedCheck& check, std::function<void(client::CheckOutcome)> done);

 private:
  class Probe;

  Dialer& dialer_;
  std::unique_ptr<csi_grpc::Completions> completions_;
};

}  // namespace berth::probes
