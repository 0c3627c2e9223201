#pragma once

#include <optional>
#include <string>

#include "cni/network_list.hpp"

// What is kept of one allocation's network, in a directory of its own. All of these block.
namespace berth::cni {

inline constexpr int record_format = 1;

// All that it takes to undo the network, whatever the configuration says by then. It is durable before the
// first step, and never changes.
struct Intent {
  int format = record_format;
  NetworkList network;
  List<PortMapping> ports;
  std::string args;
};
BOOST_DESCRIBE_STRUCT(Intent, (), (format, network, ports, args))

// How far things have come. It speaks of one boot only, so it is not synced.
struct Progress {
  std::string boot_id;
  size_t plugins_begun = 0;   // The first so many may have done something.
  bool last_refused = false;  // The last of them failed, so it may well refuse to undo too.
  RawJson result;             // Of the last one that succeeded.
  bool complete = false;      // Set up, and no undoing has begun.
};
BOOST_DESCRIBE_STRUCT(Progress, (), (boot_id, plugins_begun, last_refused, result, complete))

struct Record {
  Intent intent;
  Progress progress;
};

// Nothing if no network was begun. After a reboot every plugin counts as begun, with no result: its
// addresses may be another allocation's by now. A damaged record comes back without plugins.
Result<std::optional<Record>> load_record(const std::string& directory, const std::string& boot_id);

Status save_intent(const std::string& directory, const Intent& intent);
Status save_progress(const std::string& directory, const Progress& progress);

}  // namespace berth::cni
