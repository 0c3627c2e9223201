#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "shim/container.hpp"
#include "shim/protocol.hpp"

// The file RUN_ID.container beside a shim's record. It is written after the container is created and
// before its shim starts, so a run without one has never run. These functions block.
namespace berth::docker {

struct RunNote {
  int64_t format = shim::format_version;
  std::string boot_id;
  std::string alloc_id;
  std::string container_id;
  std::string image_id;
  int64_t has_pause_container = 0;
  int64_t follows_shared_cores = 0;
  int64_t advertises_ipv6 = 0;
  std::vector<std::string> mapped_labels;  // With `mapped_ports`, the config's port_map.
  std::vector<int64_t> mapped_ports;

  static void fields(auto& self, auto&& visit) {
    visit("format", self.format);
    visit("boot_id", self.boot_id);
    visit("alloc_id", self.alloc_id);
    visit("container_id", self.container_id);
    visit("image_id", self.image_id);
    visit("has_pause_container", self.has_pause_container);
    visit("follows_shared_cores", self.follows_shared_cores);
    visit("advertises_ipv6", self.advertises_ipv6);
    visit("mapped_label", self.mapped_labels);
    visit("mapped_port", self.mapped_ports);
  }
};

// By run ID. An error if one is of a newer format.
Result<std::map<std::string, RunNote>> read_notes(const std::string& runs_dir);
Status write_note(const std::string& runs_dir, const std::string& run_id, const RunNote& note);

shim::ContainerOutcome read_outcome(const std::string& runs_dir, const std::string& run_id);

void remove_note_and_outcome(const std::string& runs_dir, const std::string& run_id);

}  // namespace berth::docker
