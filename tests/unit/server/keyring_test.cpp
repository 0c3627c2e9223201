#include "provider.hpp"
#include "server/event_log.hpp"
#include "server/secrets/root_keys.hpp"

namespace berth::server {
namespace {

class KeyringTest : public ProvisioningTest {
 protected:
  void put_variables(int count) {
    for (int n = 0; n < count; ++n) {
      ASSERT_EQ(call(fmt::format("PUT /v1/var/v{}", n), R"({"Items":{"k":"hunter2"}})").status, 200);
    }
  }

  bool disk_shows(std::string_view text) const {
    for (const auto& [table, rows] : disk) {
      for (const auto& [key, value] : rows) {
        if (value.find(text) != std::string::npos) return true;
      }
    }
    return false;
  }

  std::string active() const { return active_key(state())->key_id; }
  int remove(const std::string& key_id) { return call("DELETE /v1/operator/keyring/key/" + key_id).status; }

  Status start_anew() {
    router = {};
    server.reset();
    storage.emplace(executor, disk);
    return server.emplace(settings, executor, random, *storage, crypto, Handler()).start();
  }

  // As if a full rotation had been stored, and nothing after it.
  void begin_full_rotation_on_disk() {
    RootKey emptied = *active_key(state());
    call("PUT /v1/operator/keyring/rotate");
    emptied.state = KeyState::rekeying;
    disk["root_keys"][emptied.key_id] =
        store::seal(*crypto, nullptr, {"root_keys", emptied.key_id}, to_json(emptied, JsonStyle::stored));
  }

  // Starts, and crashes after so many callbacks. False if it had nothing left to do before that.
  bool crash_after(int steps) {
    bool more = start_anew().ok();
    for (int step = 0; step < steps && more; ++step) {
      more = executor.step();
    }
    return more;
  }
};

TEST_F(KeyringTest, NoKeyIsMadeBeforeItIsNeeded) {
  add_node();
  submit(job_file("web"));
  executor.advance(1h);
  EXPECT_EQ(crypto->keys_made + crypto->pairs_made + storage->scrubs, 0);
  put_variables(1);
  EXPECT_EQ(crypto->keys_made, 1);
  EXPECT_EQ(crypto->pairs_made, 0);
}

TEST_F(KeyringTest, NeitherTheDiskNorTheApiShowsASecretOrAKey) {
  add_plugin_node();
  ASSERT_EQ(create(spec()).status, 200);
  put_variables(1);
  call("GET /.well-known/jwks.json");
  const std::string listed = call("GET /v1/operator/keyring/keys").body;
  const Ref<RootKey> key = active_key(state());
  for (const std::string& secret :
       {std::string("hunter2"), base64_encode(key->secret.data), base64_encode(key->private_key.data)}) {
    EXPECT_FALSE(disk_shows(secret)) << secret;
    EXPECT_EQ(listed.find(secret), std::string::npos) << secret;
  }
  restart_and_reconnect();
  EXPECT_EQ(stored()->secrets, spec().secrets);
}

TEST_F(KeyringTest, ARecordThatCannotBeOpenedStopsTheStartAndIsKept) {
  put_variables(2);
  const testing::FakeDisk whole = disk;
  disk["variables"].begin()->second = disk["variables"].rbegin()->second;
  EXPECT_THAT(start_anew().error().message, HasSubstr("v0"));
  disk = whole;
  disk.erase("root_keys");
  EXPECT_THAT(start_anew().error().message, HasSubstr("which is missing"));
  disk = whole;
  crypto->wrapping_key = "another";
  EXPECT_THAT(start_anew().error().message, HasSubstr("root_keys"));
  executor.advance(1h);
  EXPECT_EQ(disk, whole);
}

TEST_F(KeyringTest, AKeyThatCouldNotBeStoredSealsNothing) {
  storage->fault = failure("the disk is full");
  EXPECT_EQ(call("PUT /v1/var/a", R"({"Items":{"k":"v"}})").status, 500);
  EXPECT_EQ(call("GET /.well-known/jwks.json").body, R"({"keys":[]})");
  storage->fault.reset();
  put_variables(1);
  restart();
  EXPECT_EQ(call("GET /v1/var/v0").status, 200);
}

TEST_F(KeyringTest, RemovingAKeyByForceLosesNothing) {
  add_plugin_node();
  ASSERT_EQ(create(spec()).status, 200);
  const std::string first = active();
  EXPECT_EQ(remove(first + "?force=true"), 409);
  call("PUT /v1/operator/keyring/rotate");
  EXPECT_EQ(remove(first), 409);
  EXPECT_EQ(remove(first + "?force=true"), 200);
  EXPECT_EQ(remove(first), 404);
  restart_and_reconnect();
  EXPECT_EQ(stored()->secrets, spec().secrets);
}

TEST_F(KeyringTest, MovingAVolumeToANewKeyIsNoEvent) {
  add_plugin_node();
  ASSERT_EQ(create(spec()).status, 200);
  size_t events = 0;
  const Subscription listening =
      server->events().listen([&](const EventBatch& batch) { events += batch.events.size(); });
  call("PUT /v1/operator/keyring/rotate?full=true");
  executor.settle();
  EXPECT_EQ(stored()->sealed_with, active());
  EXPECT_EQ(events, 0U);
}

TEST_F(KeyringTest, AFullRotationSurvivesACrashAtAnyStep) {
  put_variables(100);
  const std::string first = active();
  const std::string shown = call("GET /v1/var/v7").body;
  begin_full_rotation_on_disk();
  const testing::FakeDisk begun = disk;
  bool was_cut_short = true;
  for (int steps = 0; was_cut_short; ++steps) {
    disk = begun;
    was_cut_short = crash_after(steps);
    restart();
    EXPECT_EQ(state().find<RootKey>(first)->state, KeyState::inactive) << steps;
    EXPECT_EQ(remove(first), 200) << steps;
    restart();
    EXPECT_EQ(state().table<Variable>().size(), 100U);
    EXPECT_EQ(call("GET /v1/var/v7").body, shown);
  }
}

TEST_F(KeyringTest, AFullRotationRestsWhileTheDiskIsFull) {
  Edit edit(server->context());
  for (int n = 0; n < 20'000; ++n) {  // For several slices of work.
    edit.put(Variable{.namespace_ = "default", .path = std::to_string(n)});
  }
  edit.commit();
  const std::string first = active();
  begin_full_rotation_on_disk();
  ASSERT_TRUE(start_anew().ok());
  storage->fault = failure("the disk is full");
  for (int steps = 0; executor.step(); ++steps) {
    ASSERT_LT(steps, 50);
  }
  storage->fault.reset();
  executor.advance(62s);
  EXPECT_EQ(state().find<RootKey>(first)->state, KeyState::inactive);
}

TEST_F(KeyringTest, AKeyThatCannotBeStoredIsTriedOnceAMinute) {
  settings.keyring = {.interval = 10min, .rotation = 1h, .retention = 10min};
  restart();
  put_variables(1);
  storage->fault = failure("the wrapping key's file is out of reach");
  executor.advance(35min);
  EXPECT_THAT(crypto->keys_made, ::testing::AllOf(::testing::Gt(1), ::testing::Lt(10)));
  storage->fault.reset();
  executor.advance(62s);
  EXPECT_EQ(state().table<RootKey>().size(), 2U);
}

TEST_F(KeyringTest, SecretsInFormatOneAreSealedAndScrubbedWhereverACrashFalls) {
  CsiVolume volume = spec();
  volume.namespace_ = "default";
  volume.external_id = {"disk-1"};
  const CsiAttachment orphan{.id = "a1",
                             .plugin_id = "p",
                             .external_id = {"disk-2"},
                             .node_id = "n1",
                             .orphaned_secrets = volume.secrets};
  disk["cluster"]["cluster"] = R"({"ID":"old"})";
  disk["csi_volumes"][store::key_of(volume)] = to_json(volume, JsonStyle::stored);
  disk["csi_attachments"][orphan.id] = to_json(orphan, JsonStyle::stored);
  const testing::FakeDisk old = disk;
  bool was_cut_short = true;
  for (int steps = 0; was_cut_short; ++steps) {
    disk = old;
    was_cut_short = crash_after(steps);
    const int scrubs = storage->scrubs;
    EXPECT_TRUE(scrubs == 0 || !disk_shows("hunter2")) << steps;
    restart();
    EXPECT_GE(scrubs + storage->scrubs, 1) << steps;
    EXPECT_FALSE(disk_shows("hunter2")) << steps;
    restart();
    EXPECT_EQ(storage->scrubs, 0);
    EXPECT_EQ(stored()->secrets, volume.secrets);
  }
}

TEST_F(KeyringTest, KeysAreAnnouncedRotatedAndCollectedOnTime) {
  settings.keyring = {.interval = 1min, .rotation = 1h, .retention = 10min};
  restart();
  put_variables(1);
  const std::string first = active();
  executor.advance(29min);
  EXPECT_EQ(state().table<RootKey>().size(), 1U);
  executor.advance(30min);
  EXPECT_EQ(state().table<RootKey>().size(), 2U);
  EXPECT_EQ(active(), first);
  executor.advance(1min);
  const std::string second = active();
  EXPECT_NE(second, first);
  executor.advance(71min);
  EXPECT_EQ(state().find<RootKey>(second), nullptr);
  EXPECT_NE(state().find<RootKey>(first), nullptr);
  call("DELETE /v1/var/v0");
  executor.advance(1min);
  EXPECT_EQ(state().find<RootKey>(first), nullptr);
}

}  // namespace
}  // namespace berth::server
