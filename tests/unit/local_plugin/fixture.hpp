#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <utility>

#include <gtest/gtest.h>

#include "host/record_files.hpp"
#include "local_plugin/plugin.hpp"
#include "local_plugin/rules.hpp"
#include "support/csi_calls.hpp"
#include "support/scratch_directory.hpp"

namespace berth::local_plugin {

using csi::Code;

inline constexpr int64_t mib = 1 << 20;
inline const csi::Capability file_system{"file-system", "single-node-writer"};
inline const csi::Capability block_device{"block-device", "single-node-writer"};

// The plugin behind its socket.
class LocalPluginTest : public ::testing::Test {
 protected:
  void restart() {
    plugin.reset();
    plugin = make_served_plugin(loop, root, "node");
  }

  template <class Request>
  auto ask(Request request) {
    return testing::await_reply(loop, *plugin, std::move(request));
  }

  template <class Request>
  typename Request::Reply must(Request request) {
    const auto outcome = ask(std::move(request));
    if (outcome) return *outcome;
    ADD_FAILURE() << csi::describe(Request::rpc, outcome.failure());
    return {};
  }

  template <class Request>
  Code refused(Request request) {
    const auto outcome = ask(std::move(request));
    return outcome ? Code{} : outcome.failure().code;
  }

  static csi::CreateVolume creation(const std::string& name,
                                    const csi::Capability& capability = file_system) {
    return {.name = {name}, .range = {.required_bytes = 16 * mib}, .capabilities = {capability}};
  }

  std::string folder_of(const ExternalId& volume) const { return root + "/volumes/" + key_in(volume.text); }

  testing::ScratchDirectory scratch;
  std::string root = scratch / "local volumes";
  net::EventLoop loop;
  std::unique_ptr<csi::Plugin> plugin = make_served_plugin(loop, root, "node");
};

}  // namespace berth::local_plugin
