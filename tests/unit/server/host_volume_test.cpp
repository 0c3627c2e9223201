#include <string>
#include <vector>

#include "harness.hpp"
#include "model/volume_rules.hpp"

namespace berth::server {
namespace {

class HostVolumeTest : public ServerTest {
 protected:
  // It makes and deletes whatever it is asked to, unless `answer` is set.
  ScriptedNode& add_storage_node() {
    ScriptedNode& node = add_node();
    node.hello.node.attributes["plugins.host_volume.mkdir.version"] = "1";
    node.answer = [this](const Request& request) {
      calls.push_back(request.target);
      return answer.value_or(json_response(request.body));
    };
    node.connect(*server);
    return node;
  }

  Response apply(const HostVolume& volume) {
    return call("PUT /v1/volume/host/create", to_json(HostVolumeMessage{.volume = volume}));
  }

  HostVolume create(const std::string& name, const std::string& access_mode = "") {
    const Response response = apply({.name = name, .requested_capabilities = {{.access_mode = access_mode}}});
    EXPECT_EQ(response.status, 200) << response.body;
    return from_json<HostVolumeMessage>(response.body)->volume.value();
  }

  static std::string user(const std::string& id, int count, const std::string& in_volume) {
    return job_file(id, count, "volume \"v\" {\n type = \"host\"\n source = \"data\"\n" + in_volume + "\n}");
  }

  std::string blockage(const std::string& id) { return call("GET /v1/job/" + id + "/evaluations").body; }

  static constexpr const char* sole = R"(access_mode = "single-node-single-writer")";
  std::optional<Response> answer;
  std::vector<std::string> calls;
};

TEST_F(HostVolumeTest, ANewVolumeWakesTheJobThatWaitsForIt) {
  add_storage_node();
  submit(user("db", 1, ""));
  EXPECT_THAT(blockage("db"), HasSubstr("missing host volume"));
  const HostVolume volume = create("data");
  EXPECT_EQ(volume.state, HostVolumeState::ready);
  ASSERT_THAT(live("db"), SizeIs(1));
  EXPECT_EQ(live("db")[0]->allocated_resources->shared.volumes[0].id, volume.id);
}

TEST_F(HostVolumeTest, TheNextWriterWaitsUntilTheLastHasEnded) {
  ScriptedNode& node = add_storage_node();
  const HostVolume volume = create("data", "single-node-single-writer");
  submit(user("one", 1, sole));
  submit(user("two", 1, sole));
  submit(user("reader", 2, "read_only = true"));
  EXPECT_THAT(live("reader"), SizeIs(2));
  EXPECT_THAT(blockage("two"), HasSubstr("allows one writer"));

  call("DELETE /v1/job/one?purge=true");
  EXPECT_THAT(live("two"), IsEmpty());
  EXPECT_EQ(call("DELETE /v1/volume/host/" + volume.id + "?force=true").status, 409);
  act(node);
  EXPECT_THAT(live("two"), SizeIs(1));
}

TEST_F(HostVolumeTest, OnePlanGivesEachWriterItsOwnVolume) {
  for (int i = 0; i < 2; ++i) {
    add_storage_node();
    create("data", "single-node-single-writer");
  }
  submit(user("db", 3, sole));
  ASSERT_THAT(live("db"), SizeIs(2));
  EXPECT_NE(live("db")[0]->node_id, live("db")[1]->node_id);
  EXPECT_THAT(apply({.name = "data"}).body, HasSubstr("each of 2 nodes already has a volume of this name"));
}

TEST_F(HostVolumeTest, PerAllocFollowsTheIndex) {
  add_storage_node();
  add_storage_node();
  const std::vector<HostVolume> volumes = {create("data[0]"), create("data[1]")};
  submit(user("db", 3, "per_alloc = true"));
  ASSERT_THAT(live("db"), SizeIs(2));
  for (const Ref<Allocation>& alloc : live("db")) {
    EXPECT_EQ(alloc->node_id, volumes.at(index_of(*alloc)).node_id);
  }
  EXPECT_THAT(blockage("db"), HasSubstr("data[2]"));
}

TEST_F(HostVolumeTest, AStickyAllocationWaitsForItsVolumeUntilTheClaimIsDeleted) {
  ScriptedNode& home = add_storage_node();
  const HostVolume first = create("data");
  submit(user("db", 1, "sticky = true"));
  add_storage_node();
  const HostVolume second = create("data");
  home.go_silent();
  executor.advance(2min);
  EXPECT_EQ(state().find<HostVolume>(first.id)->state, HostVolumeState::unavailable);
  EXPECT_THAT(live("db"), IsEmpty());
  EXPECT_THAT(blockage("db"), HasSubstr("volume claim delete"));

  EXPECT_EQ(call("DELETE /v1/volumes/claim/" + ids("/v1/volumes/claims").at(0)).status, 200);
  ASSERT_THAT(live("db"), SizeIs(1));
  EXPECT_EQ(live("db")[0]->node_id, second.node_id);
  call("DELETE /v1/job/db?purge=true");
  EXPECT_THAT(ids("/v1/volumes/claims"), IsEmpty());

  EXPECT_THAT(call("DELETE /v1/volume/host/" + first.id).body, HasSubstr("-force"));
  EXPECT_EQ(call("DELETE /v1/volume/host/" + first.id + "?force=true").status, 200);
}

TEST_F(HostVolumeTest, ANewServerFinishesWhatWasNotAnswered) {
  ScriptedNode& node = add_storage_node();
  answer = Response{.status = 503};
  EXPECT_EQ(apply({.name = "data"}).status, 503);
  const std::string id = ids("/v1/volumes?type=host").at(0);
  const auto recover = [&] {
    restart();
    answer.reset();
    node.connect(*server);
    executor.advance(5s);
  };
  recover();
  EXPECT_EQ(state().find<HostVolume>(id)->state, HostVolumeState::ready);

  answer = Response{.status = 503};
  EXPECT_EQ(call("DELETE /v1/volume/host/" + id).status, 503);
  submit(user("db", 1, ""));
  EXPECT_THAT(live("db"), IsEmpty());
  recover();
  EXPECT_EQ(state().find<HostVolume>(id), nullptr);
}

TEST_F(HostVolumeTest, APendingVolumeSaysThatItsNodeIsDown) {
  ScriptedNode& node = add_storage_node();
  answer = Response{.status = 503};
  EXPECT_EQ(apply({.name = "data"}).status, 503);
  node.go_silent();
  executor.advance(2min);
  const Ref<HostVolume> volume = state().find<HostVolume>(ids("/v1/volumes?type=host").at(0));
  EXPECT_EQ(volume->state, HostVolumeState::pending);
  EXPECT_EQ(volume->state_description, "its node is down");
}

TEST_F(HostVolumeTest, ARefusalChangesNothing) {
  add_storage_node();
  HostVolume volume = create("data");
  answer = Response{.status = 500, .body = "disk on fire"};
  EXPECT_EQ(apply({.name = "other"}).body, "disk on fire");
  volume.parameters["mode"] = "0777";
  EXPECT_EQ(apply(volume).status, 500);
  EXPECT_EQ(call("DELETE /v1/volume/host/" + volume.id).status, 500);
  EXPECT_THAT(ids("/v1/volumes?type=host"), ElementsAre(volume.id));
  EXPECT_EQ(state().find<HostVolume>(volume.id)->state, HostVolumeState::ready);
  EXPECT_THAT(state().find<HostVolume>(volume.id)->parameters, IsEmpty());
  executor.advance(10s);
  EXPECT_THAT(calls, SizeIs(4));
}

TEST_F(HostVolumeTest, SaysWhatIsWrongWithASpecification) {
  add_storage_node();
  const HostVolume made = create("data");
  submit(user("db", 1, ""));
  const std::pair<HostVolume, const char*> cases[] = {
      {{}, "needs a name"},
      {{.namespace_ = "nowhere", .name = "a"}, "does not exist"},
      {{.name = "a", .plugin_id = "zfs"}, "lacks the host volume plugin"},
      {{.name = "a", .node_pool = "gpu"}, "not in node pool"},
      {{.name = "a", .constraints = {{"${node.region}", "mars", "="}}}, "fails the constraint"},
      {{.name = "a", .requested_capacity_min_bytes = 2, .requested_capacity_max_bytes = 1}, "less than"},
      {{.name = "a", .requested_capabilities = {{.access_mode = "multi-node-multi-writer"}}}, "access_mode"},
      {{.id = "unheard-of", .name = "a"}, "leave id out"},
      {{.id = made.id, .name = "renamed"}, "name cannot change"},
      {{.id = made.id,
        .name = "data",
        .requested_capabilities = {{.access_mode = "single-node-reader-only"}}},
       "capability in use"},
  };
  for (const auto& [volume, words] : cases) {
    EXPECT_THAT(apply(volume).body, HasSubstr(words));
  }
}

TEST_F(HostVolumeTest, BelongsToItsNamespace) {
  add_storage_node();
  call("PUT /v1/namespace/dev", "{}");
  EXPECT_EQ(apply({.namespace_ = "dev", .name = "data"}).status, 200);
  submit(user("db", 1, ""));
  EXPECT_THAT(live("db"), IsEmpty());
  EXPECT_THAT(ids("/v1/volumes?type=host"), IsEmpty());
  EXPECT_EQ(call("DELETE /v1/namespace/dev").status, 409);
}

}  // namespace
}  // namespace berth::server
