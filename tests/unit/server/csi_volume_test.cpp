#include "provider.hpp"

namespace berth::server {
namespace {

using csi::Code;
using ::testing::AllOf;
using ::testing::Not;

const FakeProvider::Fault lost_reply{{Code::deadline_exceeded, "lost", csi::Reach::unanswered}, true};

using CsiVolumeTest = ProvisioningTest;

TEST_F(CsiVolumeTest, SubmittingTheSameFileAgainKeepsTheExternalIdAndTheContext) {
  const FakeProvider& provider = add_plugin_node();
  ASSERT_EQ(create(spec()).status, 200);
  const Ref<CsiVolume> first = stored();
  EXPECT_EQ(first->external_id.text, "disk-1");
  EXPECT_EQ(first->context, (StringMap{{"pool", "a"}}));
  EXPECT_EQ(provider.disks.begin()->first, "data-name");

  EXPECT_EQ(create(spec()).status, 200);
  EXPECT_EQ(enroll(spec()).status, 200);
  EXPECT_EQ(stored(), first);
  EXPECT_THAT(provider.calls, SizeIs(1));
}

TEST_F(CsiVolumeTest, WhatIsShownHidesSecretsAndCanBeSubmittedAgain) {
  add_plugin_node();
  CsiVolume volume = spec();
  volume.mount_options = {"ext4", {"password=hunter2"}};
  EXPECT_THAT(create(volume).body, Not(HasSubstr("hunter2")));
  const Ref<CsiVolume> before = stored();
  const std::string shown = call("GET /v1/volume/csi/data").body;
  EXPECT_THAT(shown, AllOf(HasSubstr("[REDACTED]"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(ids("/v1/volumes?type=csi&filter=%22token%22+in+Secrets"), IsEmpty());

  EXPECT_EQ(ask("PUT /v1/volume/csi/data", R"({"Volumes": [)" + shown + "]}").status, 200);
  EXPECT_EQ(stored(), before);
  EXPECT_EQ(before->mount_options, volume.mount_options);
}

TEST_F(CsiVolumeTest, ACrashAtAnyStepOfACreateOrADeleteLeaksNoDisk) {
  FakeProvider& provider = add_plugin_node();
  const auto crash_during = [&](const Request& request, int steps) {
    router.handle(request, std::make_shared<testing::RecordingResponder>());
    bool more = true;
    for (int step = 0; step < steps && more; ++step) {
      more = executor.step();
    }
    restart_and_reconnect();
    EXPECT_EQ(provider.disks.size(), stored() ? 1 : 0) << request.target << " after " << steps << " steps";
    EXPECT_TRUE(!stored() || stored()->intent == VolumeIntent::none);
    return more;
  };
  bool was_cut_short = true;
  for (int steps = 0; was_cut_short; ++steps) {
    was_cut_short = crash_during({"PUT", "/v1/volume/csi/data/create", {}, body_of(spec())}, steps);
    ASSERT_EQ(create(spec()).status, 200);
    was_cut_short = crash_during({"DELETE", "/v1/volume/csi/data/delete"}, steps) || was_cut_short;
    ask("DELETE /v1/volume/csi/data/delete");
    ASSERT_THAT(provider.disks, IsEmpty());
  }
}

TEST_F(CsiVolumeTest, DeletingAVolumeThatIsStillBeingCreatedFindsItsDisk) {
  FakeProvider& provider = add_plugin_node();
  provider.faults["CreateVolume"].assign(7, {{Code::internal, "made, but"}, true});
  const Response impatient = create(spec());
  EXPECT_EQ(impatient.status, 503);
  EXPECT_THAT(impatient.body, HasSubstr("The work goes on"));
  EXPECT_THAT(ask("DELETE /v1/volume/csi/data").body, HasSubstr("still being created"));
  EXPECT_EQ(enroll(spec()).status, 409);
  ASSERT_THAT(provider.disks, SizeIs(1));

  EXPECT_EQ(ask("DELETE /v1/volume/csi/data/delete").status, 200);
  EXPECT_THAT(provider.disks, IsEmpty());
  EXPECT_FALSE(stored());
}

TEST_F(CsiVolumeTest, ARefusedCreateIsForgottenUnlessAnEarlierCallMayHaveMadeADisk) {
  FakeProvider& provider = add_plugin_node();
  const FakeProvider::Fault refusal{{Code::unauthenticated, "who are you"}};
  provider.faults["CreateVolume"] = {refusal, lost_reply, refusal};
  EXPECT_THAT(create(spec()).body, HasSubstr("who are you"));
  EXPECT_FALSE(stored());

  EXPECT_THAT(create(spec()).body, HasSubstr("may have made a disk"));
  ASSERT_TRUE(stored());
  EXPECT_EQ(create(spec()).status, 200);
  EXPECT_EQ(provider.made, 1);
}

TEST_F(CsiVolumeTest, APluginThatIsStillAtWorkIsWaitedFor) {
  add_plugin_node().faults["CreateVolume"].assign(7, {{Code::aborted, "in progress"}});
  EXPECT_EQ(create(spec()).status, 200);
}

TEST_F(CsiVolumeTest, ACreateWaitsForAControllerAndResumesWhenItReturns) {
  const FakeProvider& provider = add_plugin_node();
  restart();
  nodes[0]->go_silent();
  EXPECT_THAT(create(spec()).body, HasSubstr("no healthy controller"));
  nodes[0]->connect(*server);
  EXPECT_EQ(stored()->intent, VolumeIntent::none);
  EXPECT_THAT(provider.disks, SizeIs(1));
}

TEST_F(CsiVolumeTest, AnIntentThatCannotBeStoredReachesNoPlugin) {
  const FakeProvider& provider = add_plugin_node();
  storage->fault = failure("the disk is full");
  EXPECT_THAT(create(spec()).body, HasSubstr("the disk is full"));
  EXPECT_THAT(provider.calls, IsEmpty());
  storage->fault.reset();
  EXPECT_EQ(create(spec()).status, 200);
}

TEST_F(CsiVolumeTest, TwoVolumesNeverComeToShareADiskThroughCreate) {
  FakeProvider& provider = add_plugin_node();
  create(spec());
  CsiVolume other = spec("other");
  other.name = spec().name;
  EXPECT_THAT(create(other).body, HasSubstr("would share a disk"));

  provider.disks["alias"] = provider.disks["data-name"];
  other.name.text = "alias";
  EXPECT_THAT(create(other).body, HasSubstr(R"(which volume "data" already has)"));
  EXPECT_FALSE(stored("other"));
}

TEST_F(CsiVolumeTest, RegisterNeedsTheExternalIdAndOffersTheDisksThatMatch) {
  FakeProvider& provider = add_plugin_node();
  provider.disks = {{"a", {.id = {"vol-a"}}}, {"b", {.id = {"vol-b"}}}, {"c", {.id = {"pool/data-name"}}}};
  EXPECT_THAT(enroll(spec()).body, AllOf(HasSubstr("external_id"), HasSubstr("volume create"),
                                         HasSubstr("pool/data-name"), Not(HasSubstr("vol-a"))));
  EXPECT_THAT(provider.calls_of<csi::ValidateVolumeCapabilities>(), IsEmpty());

  CsiVolume with_context = spec("vol-a");
  with_context.context = {{"server", "nas"}};
  EXPECT_THAT(enroll(with_context).body, HasSubstr("stands in"));
  EXPECT_EQ(stored("vol-a")->external_id.text, "vol-a");
}

TEST_F(CsiVolumeTest, APluginWithoutAControllerRegistersButCannotCreateOrDelete) {
  add_plugin_node([](Node& node) {
    node.csi_controller_plugins.clear();
    node.csi_node_plugins["p"].requires_controller_plugin = false;
  });
  EXPECT_THAT(create(spec()).body, HasSubstr("has no controller"));
  EXPECT_THAT(enroll(spec()).body, HasSubstr("stands in"));
  EXPECT_THAT(ask("DELETE /v1/volume/csi/data/delete").body, HasSubstr("volume deregister"));
  EXPECT_EQ(ask("DELETE /v1/volume/csi/data").status, 200);
  EXPECT_FALSE(stored());
}

TEST_F(CsiVolumeTest, RegisterFetchesTheContextFromAnyPageAndComparesWhatIsConfirmed) {
  FakeProvider& provider = add_plugin_node();
  for (const std::string name : {"a", "b", "c", "d", "e"}) {
    provider.disks[name] = {.id = {"vol-" + name}, .capacity_bytes = 500, .context = {{"at", name}}};
  }
  CsiVolume volume = spec();
  volume.external_id.text = "vol-x";
  EXPECT_THAT(enroll(volume).body, HasSubstr(R"(no disk with the external_id "vol-x")"));
  volume.external_id.text = "vol-e";
  const csi::Validation refusals[] = {
      {},
      {.confirmed = true},
      {.confirmed = true, .capabilities = {{"file-system", "single-node-reader-only"}}},
      {.confirmed = true, .capabilities = {{"block-device", "single-node-writer"}}},
  };
  for (const csi::Validation& refusal : refusals) {
    provider.validation = refusal;
    EXPECT_THAT(enroll(volume).body, HasSubstr("does not confirm"));
  }
  EXPECT_FALSE(stored());

  provider.validation = {.confirmed = true, .capabilities = {{.access_mode = "single-node-writer"}}};
  ASSERT_EQ(enroll(volume).status, 200);
  EXPECT_EQ(stored()->context, (StringMap{{"at", "e"}}));
  EXPECT_EQ(stored()->capacity, 500);
  const auto asked = provider.calls_of<csi::ValidateVolumeCapabilities>().back();
  EXPECT_EQ(asked.context, stored()->context);
  EXPECT_EQ(asked.secrets, volume.secrets);
}

TEST_F(CsiVolumeTest, RegisterAsksForTheOneDiskIfItCanAndListsIfThatFails) {
  FakeProvider& provider = add_plugin_node(
      [](Node& node) { node.csi_controller_plugins["p"].controller_info->supports_get = true; });
  const auto enroll_disk = [&](const std::string& name) {
    provider.disks[name] = {.id = {"vol-" + name}, .capacity_bytes = 500, .context = {{"at", name}}};
    CsiVolume volume = spec(name);
    volume.external_id.text = "vol-" + name;
    ASSERT_EQ(enroll(volume).status, 200);
    EXPECT_EQ(stored(name)->context, (StringMap{{"at", name}}));
    EXPECT_EQ(stored(name)->capacity, 500);
  };
  enroll_disk("a");
  EXPECT_EQ(provider.listings, 0);
  provider.faults["ControllerGetVolume"].assign(10, {{Code::internal, "not without secrets"}});
  enroll_disk("b");
}

TEST_F(CsiVolumeTest, AListingStartsOverWhenItsTokenExpiresButNotForever) {
  FakeProvider& provider = add_plugin_node();
  for (const std::string name : {"a", "b", "c", "d", "e"}) {
    create(spec(name));
  }
  provider.expiring_listings = 2;
  const Response listed = ask("GET /v1/volumes/external?plugin_id=p");
  EXPECT_THAT(from_json<ExternalVolumesMessage>(listed.body)->volumes, SizeIs(5));
  provider.expiring_listings = 1000;
  EXPECT_THAT(ask("GET /v1/volumes/external?plugin_id=p").body, HasSubstr("the token has expired"));
  EXPECT_EQ(provider.listings, 6);
}

TEST_F(CsiVolumeTest, AFileWhoseExternalIdCreateIgnoredDoesNotSwapTheDiskWhenItIsRegistered) {
  FakeProvider& provider = add_plugin_node();
  provider.disks["other"] = {.id = {"data"}};
  CsiVolume volume = spec();
  volume.external_id.text = "data";
  ASSERT_EQ(create(volume).status, 200);
  EXPECT_THAT(enroll(volume).body, HasSubstr(R"(cannot change from "disk-1")"));
  EXPECT_EQ(stored()->external_id.text, "disk-1");
}

TEST_F(CsiVolumeTest, ADeleteThatWaitsSparesAVolumeThatTakesTheIdMeanwhile) {
  const FakeProvider& provider = add_plugin_node();
  create(spec());
  submit(job_file("db", 1, volume_block()));
  const std::string alloc = live("db").at(0)->id;
  call("DELETE /v1/job/db");
  nodes[0]->report(alloc, ClientStatus::complete);
  const Exchange deleting = begin("DELETE /v1/volume/csi/data/delete");
  ASSERT_EQ(ask("DELETE /v1/volume/csi/data?force=true").status, 200);
  CsiVolume other = spec();
  other.name.text = "other";
  ASSERT_EQ(create(other).status, 200);
  EXPECT_THAT(wait_for(deleting).body, HasSubstr("removed meanwhile"));
  EXPECT_THAT(provider.disks, SizeIs(2));
}

TEST_F(CsiVolumeTest, ADiskWithTwoVolumesIsNotDeleted) {
  const FakeProvider& provider = add_plugin_node();
  create(spec());
  CsiVolume twin = spec("twin");
  twin.external_id = stored()->external_id;
  ASSERT_EQ(enroll(twin).status, 200);
  EXPECT_THAT(ask("DELETE /v1/volume/csi/data/delete").body,
              HasSubstr(R"(volume "twin" names the same disk)"));
  EXPECT_EQ(ask("DELETE /v1/volume/csi/twin").status, 200);
  EXPECT_THAT(provider.disks, SizeIs(1));
  EXPECT_EQ(ask("DELETE /v1/volume/csi/data/delete").status, 200);
  EXPECT_THAT(provider.disks, IsEmpty());
}

TEST_F(CsiVolumeTest, ADiskIsNotDeletedWhileItIsBeingCloned) {
  FakeProvider& provider = add_local_node();
  create(spec());
  CsiVolume copy = spec("copy");
  copy.clone_id = stored()->external_id;
  provider.faults["CreateVolume"] = {{{Code::aborted, "still copying"}}};
  const Exchange cloning = begin("PUT /v1/volume/csi/copy/create", body_of(copy));
  EXPECT_THAT(call("DELETE /v1/volume/csi/data/delete").body, HasSubstr("still being cloned"));
  EXPECT_EQ(wait_for(cloning).status, 200);
  EXPECT_EQ(ask("DELETE /v1/volume/csi/data/delete").status, 200);
}

TEST_F(CsiVolumeTest, WhatCannotChangeIsRefusedInWords) {
  add_plugin_node();
  create(spec());
  submit(job_file("db", 1, volume_block()));
  const Ref<CsiVolume> before = stored();
  const std::pair<void (*)(CsiVolume&), const char*> cases[] = {
      {[](CsiVolume& v) { v.plugin_id = "q"; }, "the plugin_id of"},
      {[](CsiVolume& v) { v.name.text = "x"; }, "the name of"},
      {[](CsiVolume& v) { v.parameters = {{"type", "ssd"}}; }, "the parameters of"},
      {[](CsiVolume& v) { v.external_id.text = "x"; }, "the external_id of"},
      {[](CsiVolume& v) { v.mount_options = {"xfs"}; }, "the mount_options of"},
      {[](CsiVolume& v) { v.requested_capabilities[0].attachment_mode = "block-device"; }, "must keep"},
      {[](CsiVolume& v) { v.requested_capacity_min = v.requested_capacity_max = 50; }, "cannot shrink"},
      {[](CsiVolume& v) { v.secrets = {{"a b", "c"}}; }, "the key of a secret"},
      {[](CsiVolume& v) { v.namespace_ = "nowhere"; }, "does not exist"},
  };
  for (const auto& [change, words] : cases) {
    CsiVolume volume = spec();
    change(volume);
    EXPECT_THAT(enroll(volume).body, HasSubstr(words));
  }
  EXPECT_EQ(stored(), before);
}

TEST_F(CsiVolumeTest, AVolumeInUseIsNotRemovedAndForceForgetsOnlyWhatHasEnded) {
  const FakeProvider& provider = add_plugin_node();
  create(spec());
  submit(job_file("db", 1, volume_block()));
  for (const std::string tail : {"", "?force=true", "/delete"}) {
    EXPECT_THAT(call("DELETE /v1/volume/csi/data" + tail).body, HasSubstr(R"(of job "db" on node "c1")"));
  }
  const std::string alloc = live("db").at(0)->id;
  call("DELETE /v1/job/db");
  EXPECT_THAT(ask("DELETE /v1/volume/csi/data?force=true").body, HasSubstr("which is stopping"));
  nodes[0]->report(alloc, ClientStatus::complete);
  EXPECT_THAT(ask("DELETE /v1/volume/csi/data/delete").body, HasSubstr("has not yet released it"));
  EXPECT_EQ(ask("DELETE /v1/volume/csi/data?force=true").status, 200);
  EXPECT_FALSE(stored());
  EXPECT_THAT(provider.disks, SizeIs(1));
}

TEST_F(CsiVolumeTest, ARefusedDeleteLeavesTheVolumeAndItsSecrets) {
  FakeProvider& provider = add_plugin_node();
  create(spec());
  provider.faults["DeleteVolume"] = {{{Code::failed_precondition, "it has snapshots"}}};
  const Exchange exchange = std::make_shared<testing::RecordingResponder>();
  router.handle({"DELETE", "/v1/volume/csi/data/delete", {{"x-nomad-csi-secrets", "extra=a,b"}}}, exchange);
  EXPECT_THAT(wait_for(exchange).body, HasSubstr("it has snapshots"));
  EXPECT_EQ(provider.calls_of<csi::DeleteVolume>().at(0).secrets,
            (StringMap{{"extra", "a,b"}, {"token", "hunter2"}}));
  EXPECT_EQ(stored()->intent, VolumeIntent::none);
  EXPECT_EQ(stored()->secrets, spec().secrets);
}

TEST_F(CsiVolumeTest, TheControllerGrowsTheDiskFirstAndThenTheNodesMustFollow) {
  FakeProvider& provider = add_plugin_node();
  create(spec());
  CsiVolume larger = spec();
  larger.requested_capacity_min = 400;
  provider.faults["ControllerExpandVolume"] = {{{Code::out_of_range, "too large"}}, lost_reply};
  EXPECT_THAT(create(larger).body, HasSubstr("too large"));
  EXPECT_EQ(stored()->requested_capacity_min, 100);

  const Exchange growing = begin("PUT /v1/volume/csi/data", body_of(larger));
  EXPECT_EQ(stored()->intent, VolumeIntent::expanding);
  EXPECT_EQ(stored()->pending_node_capacity, 0);
  restart_and_reconnect();
  EXPECT_EQ(stored()->intent, VolumeIntent::none);
  EXPECT_EQ(stored()->capacity, 400);
  EXPECT_EQ(stored()->pending_node_capacity, 400);
  EXPECT_EQ(provider.calls_of<csi::ControllerExpandVolume>().back().secrets, larger.secrets);
}

TEST_F(CsiVolumeTest, SomePluginsGrowAVolumeOnTheNodeAlone) {
  const FakeProvider& provider = add_plugin_node(
      [](Node& node) { node.csi_controller_plugins["p"].controller_info->supports_expand = false; });
  create(spec());
  CsiVolume larger = spec();
  larger.requested_capacity_min = 400;
  EXPECT_EQ(create(larger).status, 200);
  EXPECT_EQ(stored()->pending_node_capacity, 400);
  EXPECT_THAT(provider.calls_of<csi::ControllerExpandVolume>(), IsEmpty());
}

TEST_F(CsiVolumeTest, AnOfflinePluginGrowsADiskOnlyOnceItIsOffItsNode) {
  const FakeProvider& provider = add_plugin_node([](Node& node) {
    node.csi_controller_plugins["p"].expansion = node.csi_node_plugins["p"].expansion = CsiExpansion::offline;
  });
  create(spec());
  submit(job_file("db", 1, volume_block()));
  CsiVolume larger = spec();
  larger.requested_capacity_min = 400;
  EXPECT_THAT(create(larger).body, HasSubstr("stop that first"));
  EXPECT_EQ(stored()->intent, VolumeIntent::none);

  call("DELETE /v1/job/db");
  EXPECT_THAT(create(larger).body, HasSubstr(R"(must first be off node "c1")"));
  EXPECT_THAT(provider.calls_of<csi::ControllerExpandVolume>(), IsEmpty());
  nodes[0]->go_silent();
  executor.advance(1min);
  ASSERT_EQ(call("DELETE /v1/volume/csi/data/detach?node=c1").status, 200);
  nodes[0]->connect(*server);
  EXPECT_EQ(stored()->capacity, 400);
}

TEST_F(CsiVolumeTest, OnlyAdvertisedCapabilitiesAreUsed) {
  const FakeProvider& provider = add_plugin_node();
  CsiVolume volume = spec();
  volume.clone_id.text = "disk-9";
  EXPECT_THAT(create(volume).body, HasSubstr("cannot clone"));
  volume.clone_id = {};
  volume.requested_topologies = {.required = {{.segments = {{"zone", "a"}}}}};
  volume.requested_capabilities[0].access_mode = "single-node-single-writer";
  EXPECT_THAT(create(volume).body, HasSubstr("topology_request has no effect"));
  const auto asked = provider.calls_of<csi::CreateVolume>().at(0);
  EXPECT_FALSE(asked.topology);
  EXPECT_EQ(asked.capabilities.at(0).access_mode, "single-node-writer");
}

TEST_F(CsiVolumeTest, CallsAboutANodeLocalDiskGoToItsNode) {
  const FakeProvider& first = add_local_node();
  const FakeProvider& second = add_local_node();
  create(spec("a"));
  create(spec("b"));
  ASSERT_THAT(second.disks, SizeIs(1));
  CsiVolume copy = spec("copy");
  copy.clone_id.text = "b";
  EXPECT_THAT(create(copy).body, HasSubstr("clone_id takes an external ID"));
  copy.clone_id = stored("b")->external_id;
  create(copy);
  CsiVolume pinned = spec("pinned");
  pinned.requested_topologies = {.required = stored("b")->topologies};
  create(pinned);
  EXPECT_THAT(second.disks, SizeIs(3));

  const auto page =
      from_json<ExternalVolumesMessage>(ask("GET /v1/volumes/external?plugin_id=p&per_page=3").body);
  EXPECT_THAT(page->volumes, SizeIs(3));
  EXPECT_THAT(from_json<ExternalVolumesMessage>(
                  ask("GET /v1/volumes/external?plugin_id=p&next_token=" + page->next_token).body)
                  ->volumes,
              SizeIs(1));
  EXPECT_EQ(ask("DELETE /v1/volume/csi/b/delete").status, 200);
  EXPECT_THAT(second.disks, SizeIs(2));
  EXPECT_THAT(first.calls_of<csi::DeleteVolume>(), IsEmpty());
}

TEST_F(CsiVolumeTest, ListsAreNarrowedAndANamespaceKeepsItsVolumes) {
  add_plugin_node();
  call("PUT /v1/namespace/dev", R"({"Name": "dev"})");
  CsiVolume elsewhere = spec("dev");
  elsewhere.namespace_ = "dev";
  for (const CsiVolume& volume : {spec(), spec("data[0]"), spec("logs"), elsewhere}) {
    ASSERT_EQ(create(volume).status, 200);
  }
  submit(job_file("db", 1, volume_block()));
  EXPECT_THAT(ids("/v1/volumes?type=csi&prefix=d"), ElementsAre("data", "data[0]"));
  EXPECT_THAT(ids("/v1/volumes?type=csi&prefix=d&namespace=*&per_page=3"),
              ElementsAre("data", "data[0]", "dev"));
  EXPECT_THAT(ids("/v1/volumes?type=csi&plugin_id=q"), IsEmpty());
  EXPECT_THAT(ids("/v1/volumes?type=csi&node_id=" + nodes[0]->hello.node.id), ElementsAre("data"));
  EXPECT_THAT(call("PUT /v1/search", R"({"Prefix": "lo", "Context": "volumes"})").body,
              HasSubstr(R"(["logs"])"));
  EXPECT_THAT(call("GET /v1/volume/csi/logs-name").body,
              HasSubstr(R"(the name of the volume with the ID "logs")"));
  EXPECT_THAT(call("DELETE /v1/namespace/dev").body, HasSubstr("still has the CSI volume"));

  const std::string index = call("GET /v1/volume/csi/logs").headers["X-Nomad-Index"];
  const Exchange blocked = begin("GET /v1/volume/csi/logs?index=" + index);
  EXPECT_FALSE(blocked->ended);
  submit(job_file("logger", 1, volume_block("", "logs")));
  EXPECT_THAT(blocked->response.body,
              HasSubstr(fmt::format(R"("WriteAllocs":{{"{}")", live("logger").at(0)->id)));
}

}  // namespace
}  // namespace berth::server
