#include "cni/networks.hpp"

#include <map>
#include <set>
#include <utility>

#include "cni/attachment.hpp"
#include "host/record_files.hpp"

namespace berth::cni {
namespace {

class PluginNetworks final : public client::Networks {
 public:
  PluginNetworks(Options options, Catalog catalog, Executor& executor, Poller& poller)
      : site_{.executor = executor,
              .poller = poller,
              .options = std::move(options),
              .catalog = std::move(catalog)},
        turns_(executor) {
    for (std::string& id : host::names_in(site_.options.state_dir)) {
      held_.insert(std::move(id));
    }
  }

  void join(client::NetworkRequest request,
            std::function<void(Result<client::JoinedNetwork>)> done) override {
    const std::string id = request.alloc_id;
    in_turn(id, [this, id, request = std::move(request), done = std::move(done)](Attachment& attachment) {
      if (!is_network_name(id)) {
        finish(id);
        return done(invalid("the allocation's ID {} cannot name a namespace", quote(id)));
      }
      held_.insert(id);
      attachment.join(request, [this, id, done](Result<client::JoinedNetwork> joined) {
        finish(id);
        done(std::move(joined));
      });
    });
  }

  void release(const std::string& id, std::function<void(Status)> done) override {
    in_turn(id, [this, id, done = std::move(done)](Attachment& attachment) {
      const auto removed = [this, id, done](const Status& status) {
        if (status) held_.erase(id);
        finish(id);
        done(status);
      };
      held_.contains(id) ? attachment.remove(removed) : removed({});
    });
  }

  std::vector<std::string> holders() const override { return {held_.begin(), held_.end()}; }

 private:
  struct Work {
    Turns::Turn turn;
    std::unique_ptr<Attachment> attachment;
  };

  void in_turn(const std::string& id, std::function<void(Attachment&)> begin) {
    turns_.take(id, [this, id, begin = std::move(begin)](Turns::Turn turn) {
      Work& work = work_[id] = {std::move(turn), std::make_unique<Attachment>(site_, id)};
      begin(*work.attachment);
    });
  }

  // Later, since the attachment is the caller.
  void finish(const std::string& id) {
    site_.executor.post(lifetime_.guard([this, id] { work_.erase(id); }));
  }

  Site site_;
  std::set<std::string> held_;
  std::map<std::string, Work> work_;
  Turns turns_;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<client::Networks> open_networks(Options options, Catalog catalog, Executor& executor,
                                                Poller& poller) {
  return std::make_unique<PluginNetworks>(std::move(options), std::move(catalog), executor, poller);
}

}  // namespace berth::cni
