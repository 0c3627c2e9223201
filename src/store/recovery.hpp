#pragma once

#include <string>

#include "base/json.hpp"
#include "model/csi_plugin.hpp"
#include "model/volume_names.hpp"

// What is still unknown after a restore.
namespace berth::store {

// A node that has not said which volumes it holds. It outlives the node's record, as an attachment does.
struct Absentee {
  std::string id;
  std::string name;
  Map<CsiTopology> places;   // By plugin, where that is known.
  bool is_outdated = false;  // It has connected, with a release that cannot say.
};
BOOST_DESCRIBE_STRUCT(Absentee, (), (id, name, places, is_outdated))

// A disk that may be attached to a node of which neither the snapshot nor that node has a record.
struct UnsweptDisk {
  std::string plugin_id;
  ExternalId external_id;
  Timestamp since;
};
BOOST_DESCRIBE_STRUCT(UnsweptDisk, (), (plugin_id, external_id, since))

}  // namespace berth::store
