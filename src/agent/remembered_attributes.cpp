#include "agent/remembered_attributes.hpp"

#include <utility>

#include "base/log.hpp"
#include "host/record_files.hpp"

namespace berth::agent {

void RememberedAttributes::recall(std::string path, Node& node) {
  path_ = std::move(path);
  const Result<std::string> text = host::read_record(path_);
  if (const Result<StringMap> stored = from_json<StringMap>(text ? *text : "null")) attributes_ = *stored;
  node.attributes.insert(attributes_.begin(), attributes_.end());
}

void RememberedAttributes::replace(client::Client& client, const StringMap& found) {
  if (found == attributes_) return;
  client.update_node([&](Node& node) {
    std::erase_if(node.attributes, [&](const auto& entry) { return attributes_.contains(entry.first); });
    node.attributes.insert(found.begin(), found.end());
  });
  attributes_ = found;
  const Status saved = host::write_record(path_, to_json(found), host::Survives::crash);
  if (!saved) log::warn("{}", saved.error().message);
}

}  // namespace berth::agent
