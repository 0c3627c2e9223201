#include <gtest/gtest.h>

#include "client/identity_backup.hpp"
#include "fakes.hpp"

namespace berth::client::testing {
namespace {

using Names = std::vector<std::string>;

class FakeBackup final : public IdentityBackup {
 public:
  std::optional<NodeCredentials> load() const override { return kept_; }
  Status save(const NodeCredentials& credentials) override {
    kept_ = credentials;
    return {};
  }

 private:
  std::optional<NodeCredentials> kept_;
};

class LostDatabase : public ::testing::Test, public World {
 protected:
  LostDatabase() { identity_backup = &backup; }

  void reboot() {
    crash();
    ASSERT_TRUE(boot());
    run(10s);
  }

  void lose_everything() {
    crash();
    disk.clear();
    reboot();
  }

  FakeBackup backup;
};

TEST_F(LostDatabase, TheNodeComesBackAsItselfAndRunsNothingTwice) {
  // The server still takes the allocation for pending, as if the report of its start had been lost.
  server.assign(make_alloc("a1", "batch", {make_task()}));
  ASSERT_TRUE(boot());
  run();
  const Node before = client->node();

  set_reachable(false);
  lose_everything();
  set_reachable(true);
  reboot();
  EXPECT_EQ(server.hellos.back().node.id, before.id);
  EXPECT_EQ(server.hellos.back().node.secret_id, before.secret_id);
  EXPECT_EQ(status(), ClientStatus::failed);
  EXPECT_TRUE(host.alive().empty());

  server.assign(make_alloc("a2", "batch", {make_task("next")}));
  run();
  EXPECT_EQ(host.starts(), (Names{"main", "next"}));
}

TEST_F(LostDatabase, ANodeFromBeforeTheBackupKeepsItsIdAndItsCluster) {
  identity_backup = nullptr;
  reboot();
  const std::string id = client->node().id;
  identity_backup = &backup;
  reboot();

  server.cluster_id = "another";
  lose_everything();
  EXPECT_EQ(client->node().id, id);
  EXPECT_EQ(client->connected_server(), "");
}

}  // namespace
}  // namespace berth::client::testing
