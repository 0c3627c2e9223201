#include "server/provisioning/listings.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "server/provisioning/disks.hpp"

namespace berth::server {
namespace {

constexpr int entries_per_call = 100;
constexpr size_t most_entries = 100'000;
constexpr int most_restarts = 2;
constexpr Duration node_patience = 10s;

const std::vector<csi::Volume>& items_of(const csi::VolumePage& page) {
  return page.volumes;
}
const std::vector<csi::Snapshot>& items_of(const csi::SnapshotPage& page) {
  return page.snapshots;
}
const std::string& id_of(const csi::Volume& volume) {
  return volume.id.text;
}
const std::string& id_of(const csi::Snapshot& snapshot) {
  return snapshot.id;
}

// Follows one controller's tokens to the end. Pages may repeat an entry, and a token may expire.
template <class Request, class Item>
class Walk : public std::enable_shared_from_this<Walk<Request, Item>> {
 public:
  using Done = std::function<void(Result<std::map<std::string, Item>>)>;

  Walk(Errands& errands, Errands::Terms terms, Request request, Done done)
      : errands_(errands), terms_(std::move(terms)), request_(std::move(request)), done_(std::move(done)) {
    request_.max_entries = entries_per_call;
  }

  void ask() {
    errands_.ask(terms_, request_, [self = this->shared_from_this()](const auto& page) { self->take(page); });
  }

 private:
  void take(const csi::Outcome<typename Request::Reply>& page) {
    if (!page) {
      const bool token_expired = page.failure().code == csi::Code::aborted && !tokens_.empty();
      if (!token_expired || ++restarts_ > most_restarts)
        return done_(csi::to_error(Request::rpc, page.failure()));
      tokens_.clear();
      request_.starting_token.clear();
      return ask();
    }
    for (const Item& item : items_of(*page)) {
      found_.insert_or_assign(id_of(item), item);
    }
    if (page->next_token.empty()) return done_(std::move(found_));
    if (!tokens_.insert(page->next_token).second)
      return done_(failure("the pages of {} go round in a circle", Request::rpc));
    if (found_.size() > most_entries) {
      return done_(
          make_error(ErrorKind::too_large, "the plugin lists over {} entries; ask for a page", most_entries));
    }
    request_.starting_token = page->next_token;
    ask();
  }

  Errands& errands_;
  Errands::Terms terms_;
  Request request_;
  Done done_;
  std::map<std::string, Item> found_;
  std::set<std::string> tokens_;
  int restarts_ = 0;
};

// The entries of several controllers, in the order of their IDs. The token is the first ID of a page.
template <class Item>
struct Gathering {
  PageRequest page;
  size_t outstanding = 0;
  Listed<Item> done;
  std::map<std::string, Item> found;
  Listing<Item> listing;

  void finish_one() {
    if (--outstanding > 0) return;
    auto entry = found.lower_bound(page.token);
    for (; entry != found.end() && (page.size == 0 || std::ssize(listing.items) < page.size); ++entry) {
      listing.items.push_back(std::move(entry->second));
    }
    if (entry != found.end()) listing.next_token = entry->first;
    done(std::move(listing));
  }
};

template <class Request, class Item>
void list_on_nodes(const Context& context, Errands& errands, const std::string& plugin_id,
                   const PageRequest& page, const Request& request, Listed<Item> done) {
  const std::vector<Ref<Node>> nodes = local_controllers(context.state(), plugin_id);
  const auto all = std::make_shared<Gathering<Item>>(Gathering<Item>{page, nodes.size(), std::move(done)});
  for (const Ref<Node>& node : nodes) {
    const auto take = [all, name = node->name](Result<std::map<std::string, Item>> found) {
      if (found) all->found.merge(*found);
      if (!found)
        all->listing.warnings.push_back(found.error().within("left out node " + quote(name)).message);
      all->finish_one();
    };
    if (node->status != NodeStatus::ready) {
      take(failure("it is {}", to_string(node->status)));
      continue;
    }
    const Errands::Terms terms{{plugin_id, node->id}, "", context.executor.now() + node_patience};
    std::make_shared<Walk<Request, Item>>(errands, terms, request, take)->ask();
  }
}

template <class Request, class Item>
void list(const Context& context, Errands& errands, const std::string& plugin_id, const PageRequest& page,
          Request request, Listed<Item> done) {
  if (!local_controllers(context.state(), plugin_id).empty()) {
    return list_on_nodes(context, errands, plugin_id, page, request, std::move(done));
  }
  const Errands::Terms terms{{plugin_id}, "", errands.request_deadline()};
  request.starting_token = page.token;
  if (page.size == 0) {
    const auto take = [done](Result<std::map<std::string, Item>> found) {
      if (!found) return done(found.error());
      Gathering<Item>{.outstanding = 1, .done = done, .found = *std::move(found)}.finish_one();
    };
    return std::make_shared<Walk<Request, Item>>(errands, terms, std::move(request), take)->ask();
  }
  request.max_entries = page.size;
  errands.ask(terms, std::move(request), [done](const auto& found) {
    if (!found) return done(csi::to_error(Request::rpc, found.failure()));
    done(Listing<Item>{items_of(*found), found->next_token});
  });
}

Status check_can_list(const store::State& state, const std::string& plugin_id,
                      bool CsiControllerInfo::* ability, std::string_view action) {
  const Result<Ref<CsiPlugin>> plugin = find_csi_plugin(state, plugin_id);
  return plugin ? check_ability(**plugin, ability, action) : plugin.error();
}

}  // namespace

void list_disks(const Context& context, Errands& errands, const std::string& plugin_id,
                const PageRequest& page, Listed<csi::Volume> done) {
  const Status able =
      check_can_list(context.state(), plugin_id, &CsiControllerInfo::supports_list_volumes, "list volumes");
  if (!able) return done(able.error());
  list(context, errands, plugin_id, page, csi::ListVolumes{}, std::move(done));
}

void list_snapshots(const Context& context, Errands& errands, const std::string& plugin_id,
                    const PageRequest& page, StringMap secrets, Listed<csi::Snapshot> done) {
  const Status able = check_can_list(context.state(), plugin_id, &CsiControllerInfo::supports_list_snapshots,
                                     "list snapshots");
  if (!able) return done(able.error());
  list(context, errands, plugin_id, page, csi::ListSnapshots{.secrets = std::move(secrets)}, std::move(done));
}

}  // namespace berth::server
