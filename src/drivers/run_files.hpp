#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "drivers/shim_host.hpp"
#include "shim/descriptor.hpp"
#include "shim/record.hpp"

namespace berth::drivers {

// The directory of runs, which holds ID.sock and ID.run for each. Safe to use from any thread.
class RunFiles {
 public:
  struct Stored {
    bool exists = false;
    std::optional<shim::RunRecord> record;  // Nothing if it is damaged.
  };

  static Result<RunFiles> open(ShimHost host);

  const ShimHost& host() const { return host_; }
  std::string record_path(const std::string& run_id) const;

  Result<shim::Descriptor> listen(const std::string& run_id) const;
  // No descriptor if the shim is gone for certain, and an error if that cannot be told now.
  Result<shim::Descriptor> connect(const std::string& run_id) const;
  // An error if the file may be sound but cannot be read now.
  Result<Stored> read(const std::string& run_id) const;

  void remove(const std::string& run_id) const;
  std::vector<std::string> list() const;

 private:
  RunFiles(ShimHost host, shim::Descriptor directory)
      : host_(std::move(host)), directory_(std::move(directory)) {}

  ShimHost host_;
  shim::Descriptor directory_;
};

}  // namespace berth::drivers
