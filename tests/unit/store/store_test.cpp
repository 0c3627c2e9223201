#include "store/store.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "model/job_defaults.hpp"
#include "model/volume_home.hpp"
#include "support/fake_crypto.hpp"
#include "support/fake_executor.hpp"
#include "support/fake_storage.hpp"

namespace berth::store {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Ref<Job> make_job() {
  Job job{.id = "web", .task_groups = {TaskGroup{.name = "app"}}, .create_index = 1, .job_modify_index = 1};
  apply_defaults(job);
  return share(std::move(job));
}

Ref<Allocation> make_alloc(const Ref<Job>& job, const std::string& id, ClientStatus status) {
  AllocatedResources resources{.peak_memory_mb = 100};
  resources.shared.ports.push_back({.label = "http", .value = 80, .host_ip = "10.0.0.1"});
  Allocation alloc{.id = id, .namespace_ = "default", .node_id = "n1", .job_id = "web", .task_group = "app"};
  alloc.allocated_resources = share(std::move(resources));
  alloc.client_status = status;
  link_job(alloc, job);
  return share(std::move(alloc));
}

class StoreTest : public ::testing::Test {
 protected:
  StoreTest() { restart(); }

  void restart() {
    store.reset();
    storage.emplace(executor, disk);
    storage->latency = 10ms;
    store.emplace(
        executor, *storage, share(testing::FakeCrypto()),
        Store::Observers{.changed = [](const ChangeSet&) {},
                         .durable = [this](const ChangeSet& set) { note("durable", set.index()); },
                         .rolled_back = [this](const Error&) { seen.emplace_back("rolled back"); }});
    loaded = store->load();
  }

  void note(std::string_view what, uint64_t index) { seen.push_back(fmt::format("{} {}", what, index)); }

  template <class... T>
  void put(const Ref<T>&... objects) {
    Transaction transaction(*store);
    (transaction.put(objects), ...);
    transaction.commit();
  }

  void put_namespace(const std::string& name, const std::string& description = "") {
    put(share(Namespace{.name = name, .description = description}));
  }

  void await_gate() {
    store->when_durable(
        [this, index = store->index()](const Status& durable) { note(durable ? "sent" : "failed", index); });
  }

  testing::FakeExecutor executor;
  testing::FakeDisk disk;
  std::optional<testing::FakeStorage> storage;
  std::optional<Store> store;
  Status loaded;
  std::vector<std::string> seen;
};

TEST_F(StoreTest, OutputWaitsForItsChangeSetAndKeepsItsPlace) {
  put_namespace("a");
  await_gate();
  put_namespace("b");
  await_gate();
  executor.advance(9ms);
  EXPECT_TRUE(seen.empty());
  executor.advance(1ms);
  EXPECT_THAT(seen, ElementsAre("durable 1", "sent 1", "durable 2", "sent 2"));
  EXPECT_EQ(storage->commits, 1);
}

TEST_F(StoreTest, ALargeGroupHoldsBackOtherWorkUntilItIsHandedOver) {
  put_namespace("first");
  executor.settle();
  for (int number = 0; number < 1000; ++number) {
    EXPECT_FALSE(store->is_backed_up());
    put_namespace(std::to_string(number));
  }
  int reliefs = 0;
  store->when_relieved([&] { ++reliefs; });
  executor.settle();
  EXPECT_TRUE(store->is_backed_up());
  EXPECT_EQ(reliefs, 0);
  executor.advance(1s);
  EXPECT_FALSE(store->is_backed_up());
  EXPECT_EQ(reliefs, 1);
}

TEST(State, KnowsTheWardsOfEachVoucher) {
  const auto terms = [](const char* voucher) { return LeaseTerms{.vouchers = {{.node_id = voucher}}}; };
  State state;
  state.put(share(NodeLease{.node_id = "a", .accepted = terms("v"), .offered = terms("w")}));
  state.put(share(NodeLease{.node_id = "b", .offered = terms("v")}));
  EXPECT_EQ(state.wards_of("v"), (std::set<std::string>{"a", "b"}));
  state.put(share(NodeLease{.node_id = "a", .accepted = terms("w")}));
  state.exchange<NodeLease>("b", nullptr);
  EXPECT_TRUE(state.wards_of("v").empty());
  EXPECT_EQ(state.wards_of("w"), std::set<std::string>{"a"});
}

TEST(State, FindsAPluginsVolumesByNameAndByDisk) {
  State state;
  CsiVolume volume{.id = {"data"}, .namespace_ = "default", .name = {"first"}, .plugin_id = "ebs"};
  state.put(share(volume));
  EXPECT_EQ(state.volumes_named("ebs", {"first"}).size(), 1U);
  EXPECT_TRUE(state.volumes_named("nfs", {"first"}).empty());
  EXPECT_TRUE(state.volumes_on_disk("ebs", {}).empty());
  volume.external_id = {"vol-1"};
  state.put(share(volume));
  volume.namespace_ = "other";
  volume.name = {"second"};
  state.put(share(volume));
  EXPECT_EQ(state.volumes_on_disk("ebs", {"vol-1"}).size(), 2U);
  state.exchange<CsiVolume>(key_of(volume), nullptr);
  EXPECT_EQ(state.volumes_on_disk("ebs", {"vol-1"}).size(), 1U);
  EXPECT_TRUE(state.volumes_named("ebs", {"second"}).empty());
}

TEST(State, CountsAPluginsVolumesAtEachHome) {
  State state;
  CsiVolume volume{.id = {"data"}, .namespace_ = "default", .plugin_id = "local"};
  set_home(volume, "n1");
  state.put(share(volume));
  volume.id = {"logs"};
  state.put(share(volume));
  EXPECT_EQ(state.count_volumes_at_home("local", "n1"), 2U);
  EXPECT_EQ(state.count_volumes_at_home("other", "n1"), 0U);
  set_home(volume, "n2");
  state.put(share(volume));
  EXPECT_EQ(state.count_volumes_at_home("local", "n1"), 1U);
  EXPECT_EQ(state.count_volumes_at_home("local", "n2"), 1U);
}

TEST(State, UsageFollowsANodeThatIsChangedPurgedAndRegisteredAgain) {
  State state;
  const auto memory_on_node = [&] { return state.usage_of(*state.find<Node>("n1")).memory_mb; };
  state.put(share(Node{.id = "n1"}));
  state.put(make_alloc(make_job(), "a1", ClientStatus::running));
  state.put(share(Node{.id = "n1", .name = "renamed"}));
  EXPECT_EQ(memory_on_node(), 100);
  state.exchange<Node>("n1", nullptr);
  state.put(share(Node{.id = "n1"}));
  EXPECT_EQ(memory_on_node(), 100);
  state.exchange<Allocation>("a1", nullptr);
  EXPECT_EQ(memory_on_node(), 0);
  state.put(make_alloc(make_job(), "a2", ClientStatus::running));
  EXPECT_EQ(memory_on_node(), 100);
}

TEST(Table, OrdersKeysAsStringsDo) {
  using std::string_literals::operator""s;
  const std::set<std::string> keys{"",         "a",           "a\0"s,      "a\0b"s, "abcdefg",
                                   "abcdefgh", "abcdefgh\0"s, "abcdefghi", "b",     "\xc3\xa9"};
  Table<std::string> table;
  for (const std::string& key : keys) {
    table.exchange(key, share(key));
  }
  std::vector<std::string> listed;
  for (const Ref<std::string>& value : table.with_prefix("")) {
    EXPECT_EQ(table.find(*value), value);
    listed.push_back(*value);
  }
  EXPECT_EQ(listed, std::vector(keys.begin(), keys.end()));
  EXPECT_EQ(table.with_prefix("abcdefgh").size(), 3U);
}

TEST_F(StoreTest, SiblingsThatAreReadBackShareTheirResources) {
  const Ref<Job> job = make_job();
  put(share(JobVersion{job}), make_alloc(job, "a1", ClientStatus::running),
      make_alloc(job, "a2", ClientStatus::running));
  executor.advance(10ms);
  restart();
  EXPECT_EQ(store->state().find<Allocation>("a1")->allocated_resources,
            store->state().find<Allocation>("a2")->allocated_resources);
  EXPECT_EQ(store->state().usage_of("n1").memory_mb, 200);
}

TEST_F(StoreTest, AFailedCommitUndoesItselfAndAllThatCameAfter) {
  put_namespace("a", "kept");
  executor.advance(10ms);
  storage->fault = failure("the disk is full");
  put_namespace("a", "in the failed commit");
  await_gate();
  executor.advance(5ms);
  put_namespace("b", "built on top of it");
  await_gate();
  executor.advance(1s);

  EXPECT_THAT(seen, ElementsAre("durable 1", "rolled back", "failed 2", "failed 3"));
  EXPECT_EQ(store->state().find<Namespace>("a")->description, "kept");
  EXPECT_EQ(store->state().find<Namespace>("b"), nullptr);
  EXPECT_EQ(store->index(), 1U);
  EXPECT_EQ(store->state().table<Namespace>().index, 1U);

  storage->fault.reset();
  put_namespace("c");
  executor.advance(10ms);
  restart();
  EXPECT_EQ(store->state().table<Namespace>().size(), 2U);
}

TEST_F(StoreTest, ATransactionThatIsNotCommittedLeavesNoTrace) {
  const Ref<Job> job = make_job();
  {
    Transaction transaction(*store);
    transaction.put(make_alloc(job, "a1", ClientStatus::running));
    EXPECT_EQ(store->state().usage_of("n1").memory_mb, 100);
  }
  executor.advance(1s);
  EXPECT_EQ(store->state().usage_of("n1"), NodeUsage{});
  EXPECT_TRUE(store->state().allocations_by_node().of("n1").empty());
  EXPECT_EQ(storage->commits, 0);
}

TEST_F(StoreTest, ARestartRebuildsLinksUsageAndIndexes) {
  const Ref<Job> job = make_job();
  put(job, share(JobVersion{job}));
  put(make_alloc(job, "a1", ClientStatus::running), make_alloc(job, "a2", ClientStatus::running));
  put(make_alloc(job, "a2", ClientStatus::complete));
  executor.advance(10ms);
  put_namespace("never stored");
  restart();

  ASSERT_TRUE(loaded.ok());
  const State& state = store->state();
  EXPECT_EQ(store->index(), 3U);
  EXPECT_EQ(state.table<Job>().index, 1U);
  EXPECT_EQ(state.table<Namespace>().size(), 0U);
  EXPECT_EQ(*state.find<Allocation>("a1")->job, *job);
  EXPECT_EQ(state.find<Allocation>("a1")->job, state.find<Allocation>("a2")->job);
  EXPECT_EQ(state.usage_of("n1").memory_mb, 100);
  EXPECT_EQ(state.usage_of("n1").ports.at({80, "10.0.0.1"}), 1);
}

TEST_F(StoreTest, ADamagedRecordIsNamedAndNotSkipped) {
  disk["nodes"]["n1"] = R"({"ID": 7})";
  restart();
  ASSERT_FALSE(loaded.ok());
  EXPECT_THAT(loaded.error().message, HasSubstr(R"("n1" in the stored nodes)"));
}

TEST_F(StoreTest, AWatchWakesOnceAndOnlyForItsTopic) {
  const Ref<Job> job = make_job();
  const auto watch = [this](Topic topic, const std::string& name) {
    return store->watches().add({std::move(topic)}, [this, name] { seen.push_back(name); });
  };
  const Subscription by_job = watch(topic<Allocation>(job_key(*job)), "job");
  const Subscription by_node = watch(topic<Allocation>("n1"), "node");
  const Subscription elsewhere = watch(topic<Allocation>("n2"), "other node");
  const Subscription other_table = watch(topic<Node>(), "nodes");
  static_cast<void>(watch(topic<Allocation>(), "cancelled"));
  put(make_alloc(job, "a1", ClientStatus::pending));
  put(make_alloc(job, "a1", ClientStatus::running));
  executor.advance(1s);
  EXPECT_THAT(seen, ElementsAre("durable 1", "job", "node", "durable 2"));
}

}  // namespace
}  // namespace berth::store
