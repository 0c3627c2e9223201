#include "replication/replica.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "store/store.hpp"
#include "support/fake_crypto.hpp"
#include "support/fake_etcd.hpp"
#include "support/fake_executor.hpp"
#include "support/fake_storage.hpp"

namespace berth::replication {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Fate = testing::FakeEtcdClient::Fate;
using Outcome = std::shared_ptr<std::optional<Status>>;

// A store on a replica, as a server has them.
struct Machine {
  Machine(Executor& executor, Random& random, testing::FakeEtcd& cluster, const std::string& id)
      : etcd(executor, cluster),
        storage(executor, disk),
        store(executor, storage, share(testing::FakeCrypto()),
              {.changed = [](const store::ChangeSet&) {},
               .durable = [this](const store::ChangeSet& changes) { indexes.push_back(changes.index()); },
               .rolled_back = [](const Error&) {},
               .adopted = [this](const store::ChangeSet&) { ++bases_adopted; }}),
        replica(executor, random, etcd, {.server_id = id, .format_version = 2, .least_log_bytes = 20'000},
                {.adopt = std::bind_front(&store::Store::adopt, &store),
                 .follow = std::bind_front(&store::Store::follow, &store),
                 .base = std::bind_front(&store::Store::base, &store),
                 .may_found = [] { return true; },
                 .lead = std::bind_front(&store::Store::lead, &store),
                 .stand_down = std::bind_front(&store::Store::stand_down, &store),
                 .claims_to_lead = [](const std::string&) { return false; },
                 .changed = [] {}}) {
    store.stand_down({});
  }

  bool leads() const { return !store.is_following(); }

  Outcome at_gate() {
    auto outcome = std::make_shared<std::optional<Status>>();
    store.when_durable([outcome](const Status& durable) { *outcome = durable; });
    return outcome;
  }

  Outcome put(const std::string& name, const std::string& description = "", int copies = 1) {
    store::Transaction transaction(store);
    for (int copy = 0; copy < copies; ++copy) {
      transaction.put(share(
          Namespace{.name = copy == 0 ? name : name + std::to_string(copy), .description = description}));
    }
    transaction.commit();
    return at_gate();
  }

  bool has(const std::string& name) const { return store.state().find<Namespace>(name) != nullptr; }
  size_t size() const { return store.state().table<Namespace>().size(); }

  testing::FakeEtcdClient etcd;
  testing::FakeDisk disk;
  testing::FakeStorage storage;
  store::Store store;
  Replica replica;
  std::vector<uint64_t> indexes;
  int bases_adopted = 0;
};

bool is_acknowledged(const Outcome& outcome) {
  return *outcome && (*outcome)->ok();
}

bool moves_head(const Update& update) {
  return update.expected.contains("/berth/head") && !update.puts.empty();
}

class Replicas : public ::testing::Test {
 protected:
  Replicas() {
    for (size_t number = 0; number < machines.size(); ++number) {
      reboot(number);
    }
    run(1s);
  }

  void reboot(size_t number) {
    machines[number].reset();
    machines[number].emplace(executor, random, etcd, std::to_string(number));
  }

  void run(Duration length) {
    for (; length > 0s; length -= 100ms) {
      for (auto& machine : machines) {
        machine->replica.set_standing(&*machine == favoured ? Standing::favoured : Standing::eligible);
      }
      executor.advance(std::min<Duration>(length, 100ms));
    }
  }

  Machine& with_role(bool leads) {
    const auto found =
        std::ranges::find(machines, leads, [](const auto& machine) { return machine->leads(); });
    BERTH_ASSERT(found != machines.end());
    return **found;
  }
  Machine& leader() { return with_role(true); }
  Machine& follower() { return with_role(false); }

  testing::FakeExecutor executor;
  SeededRandom random{1};
  testing::FakeEtcd etcd;
  std::array<std::optional<Machine>, 3> machines;
  Machine* favoured = nullptr;
};

TEST_F(Replicas, FollowersSeeEachChangeSetOfAGroup) {
  leader().put("a", "first");
  leader().put("a", "second");
  const Outcome last = leader().put("b");
  run(100ms);
  EXPECT_TRUE(is_acknowledged(last));
  EXPECT_EQ(etcd.range({"/berth/log/", "/berth/log0"}).size(), 1U);
  EXPECT_THAT(follower().indexes, ElementsAre(1, 2, 3));
  EXPECT_EQ(follower().store.state().find<Namespace>("a")->description, "second");
}

TEST_F(Replicas, AFollowerCommitsNothing) {
  follower().put("a");
  run(1s);
  EXPECT_FALSE(follower().has("a") || leader().has("a"));
}

TEST_F(Replicas, ADeposedLeaderNeitherWritesNorPassesOffItsStateAsCurrent) {
  Machine& old = leader();
  old.etcd.cut_off();
  favoured = &follower();
  run(200ms);
  ASSERT_TRUE(old.leads() && favoured->leads());
  favoured->put("new");
  const Outcome read = old.at_gate();
  const Outcome write = old.put("old");
  run(200ms);
  old.etcd.heal();
  run(2s);
  EXPECT_FALSE(old.leads());
  EXPECT_FALSE((*read).value().ok() || (*write).value().ok());
  EXPECT_TRUE(old.has("new"));
  EXPECT_FALSE(old.has("old") || favoured->has("old"));
}

TEST_F(Replicas, ACommitFromBeforeAReadDoesNotVouchForIt) {
  Machine& old = leader();
  old.etcd.fate = [](const Update& update) { return Fate{.back = moves_head(update) ? 800ms : 1ms}; };
  const Outcome write = old.put("a");
  run(100ms);
  old.etcd.cut_off();
  favoured = &follower();
  run(200ms);
  const Outcome read = old.at_gate();
  run(10s);
  EXPECT_TRUE(is_acknowledged(write));
  EXPECT_FALSE((*read).value().ok());
}

TEST_F(Replicas, ALostAnswerIsFoundOutAndTheEntryCountsOnce) {
  Machine& first = leader();
  first.etcd.fate = [is_lost = true](const Update& update) mutable {
    return Fate{.is_answered = !moves_head(update) || !std::exchange(is_lost, false)};
  };
  const Outcome write = first.put("a");
  run(2s);
  EXPECT_TRUE(is_acknowledged(write) && first.leads());
  EXPECT_THAT(follower().indexes, ElementsAre(1));
}

TEST_F(Replicas, AnEntryOfManyChunksIsWholeOrAbsent) {
  for (int chunks_sent = 0; chunks_sent <= 4; ++chunks_sent) {
    Machine& old = leader();
    const size_t before = old.size();
    old.etcd.fate = [left = chunks_sent](const Update& update) mutable {
      if (update.puts.empty() || !update.puts[0].key.starts_with("/berth/log/")) return Fate();
      return Fate{.arrives = left-- > 0, .is_answered = left > 0};
    };
    old.put(fmt::format("big{}-", chunks_sent), std::string(100'000, 'x'), 35);
    run(100ms);
    reboot(std::ranges::find(machines, &old, [](auto& machine) { return &*machine; }) - machines.begin());
    run(5s);
    leader().put(fmt::format("after{}", chunks_sent));
    run(1s);
    for (const auto& machine : machines) {
      EXPECT_EQ(machine->size(), before + 1 + (chunks_sent == 4 ? 35 : 0)) << chunks_sent;
    }
  }
}

TEST_F(Replicas, TheLogStaysShortAndALaggardTakesABase) {
  Machine& late = follower();
  leader().put("doomed");
  run(100ms);
  late.etcd.cut_off();
  store::Transaction removal(leader().store);
  removal.erase(Namespace{.name = "doomed"});
  removal.commit();
  for (int round = 0; round < 200; ++round) {
    leader().put("counter", std::to_string(round));
    run(10ms);
  }
  etcd.compact();
  EXPECT_LT(etcd.range({"/berth/log/", "/berth/log0"}).size(), 50U);
  EXPECT_EQ(etcd.range({"/berth/bases/", "/berth/bases0"}).size(), 1U);

  late.etcd.heal();
  run(1s);
  EXPECT_EQ(late.bases_adopted, 2);
  EXPECT_FALSE(late.has("doomed"));
  EXPECT_EQ(late.store.state().find<Namespace>("counter")->description, "199");
  EXPECT_EQ(late.store.index(), leader().store.index());
}

TEST_F(Replicas, AFollowerDoesNotGoOnWithAnotherHistory) {
  for (const int entries_after_the_fork : {0, 1, 2}) {
    for (size_t number = 0; number < machines.size(); ++number) {
      reboot(number);
    }
    run(5s);
    const std::vector<Pair> backup = etcd.range({"/berth/head", "/berth/heae"});
    const size_t gone = &leader() == &*machines[0] ? 0 : &leader() == &*machines[1] ? 1 : 2;
    Machine& ahead = *machines[(gone + 1) % 3];
    const uint64_t lost_entry = parse_mark<Head>(backup[0].value).sequence + 1;
    leader().put("lost");
    run(100ms);
    ahead.etcd.cut_off();

    ASSERT_TRUE(etcd.apply({.puts = backup, .deletions = {Layout("/berth/").entries_from(lost_entry)}}));
    reboot(gone);
    reboot((gone + 2) % 3);
    run(5s);
    for (int entry = 0; entry < entries_after_the_fork; ++entry) {
      leader().put(fmt::format("new{}{}", entries_after_the_fork, entry));
      run(100ms);
    }
    etcd.compact();
    ahead.etcd.heal();
    run(1s);
    EXPECT_FALSE(ahead.has("lost")) << entries_after_the_fork;
    EXPECT_EQ(ahead.size(), leader().size());
  }
}

TEST_F(Replicas, AFullEtcdRefusesWritesAndStillServesReads) {
  Machine& first = leader();
  etcd.is_nearly_full = true;
  const Outcome last_straw = first.put("fits");
  run(100ms);
  const Outcome refused = first.put("too-much");
  run(10s);
  EXPECT_TRUE(is_acknowledged(last_straw) && follower().has("fits"));
  EXPECT_THAT((*refused).value().error().message,
              HasSubstr("nothing was changed: etcd: mvcc: database space"));
  const Outcome read = first.at_gate();
  run(100ms);
  EXPECT_TRUE(is_acknowledged(read) && first.leads() && !first.has("too-much"));

  etcd.is_full = false;
  first.put("later");
  run(100ms);
  EXPECT_TRUE(follower().has("later") && !follower().has("too-much"));
}

TEST_F(Replicas, ARestartedServerWithoutAMajorityStillHasAState) {
  leader().put("a");
  run(100ms);
  reboot(2);
  machines[2]->etcd.cut_off();
  run(1s);
  EXPECT_TRUE(machines[2]->replica.has_state() && machines[2]->has("a"));
}

// Whatever a leader lets out must show every write that any leader had acknowledged before.
TEST_F(Replicas, RandomFaultsLoseNothingAndShowNothingStale) {
  const auto fickle = [this](const Update&) {
    const auto delay = [this] {
      return Duration(random.below(random.below(20) == 0 ? 5'000'000'000 : 5'000'000));
    };
    return Fate{delay(), delay(), random.below(30) != 0, random.below(30) != 0};
  };
  std::vector<std::string> acknowledged;
  int reads = 0;
  for (int step = 0; step < 8000; ++step) {
    const size_t number = random.below(machines.size());
    Machine& machine = *machines[number];
    machine.etcd.fate = fickle;
    const uint64_t dice = random.below(200);
    if (dice == 0) reboot(number);
    if (dice == 1) machine.etcd.cut_off();
    if (dice == 2) favoured = random.below(2) == 0 ? &machine : nullptr;
    if (dice == 3) etcd.compact();
    if (dice > 3 && dice < 12) machine.etcd.heal();
    if (dice >= 12 && machine.leads()) {
      const std::string name = dice % 2 == 0 ? std::to_string(step) : "";
      const bool is_current = acknowledged.empty() || machine.has(acknowledged.back());
      if (!name.empty()) machine.put(name);
      machine.store.when_durable([&, name, is_current](const Status& durable) {
        if (!durable) return;
        EXPECT_TRUE(is_current);
        name.empty() ? void(++reads) : acknowledged.push_back(name);
      });
    }
    run(50ms);
  }
  for (auto& machine : machines) {
    machine->etcd.heal();
    machine->etcd.fate = [](const Update&) { return Fate(); };
  }
  run(20s);
  EXPECT_GT(acknowledged.size(), 500U);
  EXPECT_GT(reads, 500);
  EXPECT_GT(leader().replica.leader().value().term, 20U);
  for (const auto& machine : machines) {
    EXPECT_TRUE(std::ranges::all_of(acknowledged, std::bind_front(&Machine::has, &*machine)));
    EXPECT_EQ(machine->size(), leader().size());
  }
}

}  // namespace
}  // namespace berth::replication
