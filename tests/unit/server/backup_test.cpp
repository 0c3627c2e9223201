#include "launch_harness.hpp"
#include "server/csi_grants.hpp"
#include "server/edit.hpp"
#include "server/recovery/doubts.hpp"
#include "server/recovery/saved_state.hpp"

namespace berth::server {
namespace {

class Backup : public LaunchTest {
 protected:
  std::string save() {
    const Response reply = call("GET /v1/operator/snapshot");
    EXPECT_EQ(reply.status, 200) << reply.body;
    return reply.body;
  }

  Response put_back(const std::string& file) { return call("PUT /v1/operator/snapshot", file); }

  void start_afresh() {
    disk.clear();
    crypto->wrapping_key = "another";
    restart();
  }

  CsiVolume add_volume(List<CsiTopology> topologies = {}) {
    CsiVolume volume{.id = {"data"}, .namespace_ = "default", .external_id = {"vol-1"}, .plugin_id = "cloud"};
    volume.topologies = std::move(topologies);
    volume.secrets = {{"key", "hunter2"}};
    Edit edit(server->context());
    edit.put(volume);
    edit.commit();
    executor.settle();
    return volume;
  }

  uint64_t index() const { return server->context().store.index(); }
};

TEST_F(Backup, BringsSecretsBackUnderTheNewServersOwnKey) {
  submit(job_file("web"));
  call("PUT /v1/var/db", R"({"Items":{"password":"hunter2"}})");
  const std::string cluster = state().cluster().id;
  const std::string file = save();
  start_afresh();
  submit(job_file("other"));
  ASSERT_EQ(put_back(file).status, 200);
  restart();
  EXPECT_THAT(ids("/v1/jobs"), ElementsAre("web"));
  EXPECT_EQ(state().cluster().id, cluster);
  EXPECT_THAT(call("GET /v1/var/db").body, HasSubstr("hunter2"));
  for (const auto& [table, records] : disk) {
    for (const auto& [key, record] : records) {
      EXPECT_EQ(record.find("hunter2"), std::string::npos) << table;
    }
  }
}

TEST_F(Backup, IsNewsToABlockingQueryThatSawALaterState) {
  submit(job_file("web", 1));
  const std::string file = save();
  submit(job_file("web", 2));
  const Exchange query = begin(fmt::format("GET /v1/job/web?index={}", index()));
  ASSERT_FALSE(query->ended);
  ASSERT_EQ(put_back(file).status, 200);
  ASSERT_TRUE(query->ended);
  EXPECT_EQ(from_json<Job>(query->response.body)->version, 0U);
  EXPECT_GE(parse_integer(query->response.headers["X-Nomad-Index"]), 1'800'000'000'000'000);
  EXPECT_FALSE(begin(fmt::format("GET /v1/job/web?index={}&wait=1s", *job("web")->modify_index))->ended);
  executor.advance(2s);

  const uint64_t first = index();
  ASSERT_EQ(put_back(file).status, 200);
  EXPECT_GT(state().cluster().restore_index, first);
}

TEST_F(Backup, ChangesNothingIfTheFileIsBadOrTheDiskFails) {
  const std::string file = save();
  submit(job_file("web"));
  const uint64_t before = index();
  snapshot::Contents newer = **capture_state(server->context());
  ++newer.origin.state_format;
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "empty"},
      {file.substr(0, file.size() / 2), "cut short"},
      {snapshot::Writer(share(newer)).next(), "upgrade the servers"},
      {snapshot::Writer(share(snapshot::Contents())).next(), "names no cluster"}};
  for (const auto& [bad, reason] : cases) {
    const Response reply = put_back(bad);
    EXPECT_EQ(reply.status, 400);
    EXPECT_THAT(reply.body, HasSubstr(reason));
  }
  storage->fault = failure("disk full");
  EXPECT_THAT(put_back(file).body, HasSubstr("disk full"));
  storage->fault.reset();
  EXPECT_EQ(index(), before);
  EXPECT_EQ(state().cluster().restore_index, 0U);
  EXPECT_THAT(ids("/v1/jobs"), ElementsAre("web"));
}

TEST_F(Backup, IsServedByAFollowerWhichRestoresNothing) {
  submit(job_file("web"));
  server->stand_down(failure("deposed"));
  const std::string file = save();
  EXPECT_EQ(read_saved_state(file)->state.table<Job>().size(), 1U);
  EXPECT_EQ(put_back(file).status, 503);
}

TEST_F(Backup, AcceptsTheClientsOfBothClustersAndNoOthers) {
  const std::string saved_id = state().cluster().id;
  const std::string file = save();
  start_afresh();
  const std::string replaced_id = state().cluster().id;
  ASSERT_NE(saved_id, replaced_id);
  ASSERT_EQ(put_back(file).status, 200);
  int number = 0;
  for (const std::string& id : {saved_id, replaced_id, std::string("a third")}) {
    ScriptedNode node(executor, ++number);
    node.hello.cluster_id = id;
    node.connect(*server);
    EXPECT_EQ(node.connected, id != "a third") << node.refusal;
  }
}

TEST_F(Backup, IsNotRestoredOverAClientsLink) {
  const Response reply = add_node().ask({"PUT", "/v1/operator/snapshot", {}, save()});
  EXPECT_THAT(reply.body, HasSubstr("send it to a server"));
  EXPECT_EQ(state().cluster().restore_index, 0U);
}

TEST_F(Backup, MakesNoLaunchThatFellDueSince) {
  submit(job_with("tick", R"(periodic {; crons = ["@hourly"]; })"));
  const std::string file = save();
  executor.advance(90min);
  ASSERT_EQ(put_back(file).status, 200);
  executor.advance(29min);
  EXPECT_THAT(children("tick"), IsEmpty());
  executor.advance(1min);
  EXPECT_THAT(children("tick"), SizeIs(1));
}

TEST_F(Backup, WaitsForAnOutdatedClientButNotForOneOutOfReach) {
  ScriptedNode& near = add_node();
  ScriptedNode& far = add_node();
  far.hello.node.csi_node_plugins["cloud"].node_info =
      CsiNodeInfo{.id = "far", .accessible_topology = CsiTopology{{{"zone", "b"}}}};
  far.connect(*server);
  const CsiVolume volume = add_volume({CsiTopology{{{"zone", "a"}}}});
  ASSERT_EQ(put_back(save()).status, 200);
  near.connect(*server);
  executor.advance(2min);
  EXPECT_THAT(call("GET /v1/volume/csi/data").body, HasSubstr("too old to say"));
  EXPECT_THAT(call("DELETE /v1/volume/csi/data").body, HasSubstr("since the restore"));

  near.hello.holdings.emplace();
  near.connect(*server);
  EXPECT_FALSE(is_in_doubt(state(), volume));
}

TEST_F(Backup, AdoptsANodesMountWithoutTellingItTheSecrets) {
  ScriptedNode& node = add_node();
  add_volume();
  ASSERT_EQ(put_back(save()).status, 200);
  const uint64_t too_late = state().cluster().restore_index;
  node.hello.holdings = {
      .disks = {{"a1",
                 "cloud",
                 {"vol-1"},
                 "i-1",
                 {{.id = "old", .generation = 5}, {.id = "new", .generation = too_late}}}}};
  node.connect(*server);
  const std::vector<CsiGrant> grants = grants_on(state(), node.hello.node.id);
  ASSERT_THAT(grants, SizeIs(1));
  EXPECT_EQ(grants[0].claim_id, "old");
  EXPECT_EQ(grants[0].step, ClaimStep::withdrawn);
  EXPECT_EQ(grants[0].volume_id.text, "data");
  EXPECT_THAT(grants[0].secrets, IsEmpty());
}

}  // namespace
}  // namespace berth::server
