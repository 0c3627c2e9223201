#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <unistd.h>

#include "csi_grpc/connection.hpp"
#include "csi_grpc/service.hpp"
#include "local_plugin/plugin.hpp"
#include "local_plugin/shelf.hpp"

namespace berth::local_plugin {
namespace {

class ServedPlugin final : public csi::Plugin {
 public:
  ServedPlugin(Executor& executor, const std::string& directory, const std::string& node_id)
      : executor_(executor),
        socket_(directory + "/run/csi.sock"),
        plugin_(make_plugin(executor, directory, node_id)),
        connection_(csi_grpc::connect(executor, socket_)) {}

  void call(csi::Call call, Duration deadline, Done done) override {
    const Status listening = listen();
    if (listening) return connection_->call(std::move(call), deadline, std::move(done));
    const csi::Failure failure{csi::Code::unavailable, listening.error().message, csi::Reach::not_sent};
    executor_.post(lifetime_.guard([done = std::move(done), failure] { done(failure); }));
  }

 private:
  // Also after somebody has removed the socket.
  Status listen() {
    if (service_ && access(socket_.c_str(), F_OK) == 0) return {};
    service_.reset();
    if (Status made = make_private(socket_.parent_path()); !made) return made;
    Result<Subscription> service = csi_grpc::serve(executor_, socket_, *plugin_);
    if (!service) return service.error();
    service_ = std::move(*service);
    return {};
  }

  Executor& executor_;
  std::filesystem::path socket_;
  std::unique_ptr<csi::Plugin> plugin_;
  std::optional<Subscription> service_;
  std::unique_ptr<csi::Plugin> connection_;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<csi::Plugin> make_served_plugin(Executor& executor, const std::string& directory,
                                                const std::string& node_id) {
  return std::make_unique<ServedPlugin>(executor, directory, node_id);
}

}  // namespace berth::local_plugin
