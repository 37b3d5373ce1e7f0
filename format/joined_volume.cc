#include "format/joined_volume.h"

#include <algorithm>
#include <cerrno>
#include <map>
#include <string>

namespace seekless::format {
namespace {

using system::Caching;

class JoinedVolume final : public system::Volume {
 public:
  struct Shard {
    size_t pack;
    std::string name;  // in that pack
  };

  explicit JoinedVolume(const std::vector<std::shared_ptr<const Index>>& packs) : packs_(packs) {
    for (size_t pack = 0; pack < packs.size(); ++pack) {
      location_ += (pack > 0 ? " + " : "") + packs[pack]->path().native();
      for (size_t shard = 0; shard < packs[pack]->manifest().shards.size(); ++shard) {
        shards_.emplace(ShardName(shards_.size()), Shard{pack, ShardName(shard)});
      }
    }
  }

  const Shard& Find(std::string_view name) const {
    const auto found = shards_.find(name);
    if (found == shards_.end()) throw IoError(Printable(location_.native()) + " has no " + Printable(name), ENOENT);
    return found->second;
  }
  const system::Volume& VolumeOf(const Shard& shard) const { return packs_[shard.pack]->volume(); }

  const Path& location() const override { return location_; }
  std::unique_ptr<system::ReadableFile> Open(std::string_view name, Caching caching) const override {
    const Shard& shard = Find(name);
    return VolumeOf(shard).Open(shard.name, caching);
  }
  std::unique_ptr<system::VolumeClient> Connect() const override;
  std::vector<std::string> ListNames() const override {
    std::vector<std::string> names;
    for (const auto& [name, shard] : shards_) names.push_back(name);
    return names;
  }
  system::EntryKind KindOf(std::string_view name) const override {
    if (name.empty()) return system::EntryKind::kFolder;
    return shards_.contains(name) ? VolumeOf(Find(name)).KindOf(Find(name).name) : system::EntryKind::kAbsent;
  }
  std::optional<uint64_t> SizeOf(std::string_view name) const override {
    return shards_.contains(name) ? VolumeOf(Find(name)).SizeOf(Find(name).name) : std::nullopt;
  }
  bool IsRemote() const override {
    return std::any_of(packs_.begin(), packs_.end(), [](const auto& pack) { return pack->volume().IsRemote(); });
  }
  // Packs that have a cache folder are taken to share it.
  uint64_t CacheDirBytes() const override {
    uint64_t bytes = UINT64_MAX;
    for (const auto& pack : packs_) {
      if (pack->volume().IsRemote()) bytes = std::min(bytes, pack->volume().CacheDirBytes());
    }
    return IsRemote() ? bytes : 0;
  }

 private:
  std::vector<std::shared_ptr<const Index>> packs_;
  std::map<std::string, Shard, std::less<>> shards_;
  Path location_;
};

class JoinedClient final : public system::VolumeClient {
 public:
  JoinedClient(const JoinedVolume& volume, std::vector<std::unique_ptr<system::VolumeClient>> clients)
      : volume_(volume), clients_(std::move(clients)) {}

  // Packs on one disk share its queue, so a hundred of them need no more threads than one.
  system::Medium& MediumOf(std::string_view name) override {
    const JoinedVolume::Shard& shard = volume_.Find(name);
    system::Medium& medium = clients_[shard.pack]->MediumOf(shard.name);
    return medium.name().empty() ? medium : *media_.try_emplace(medium.name(), &medium).first->second;
  }
  std::shared_ptr<const system::ReadableFile> Get(std::string_view name, Caching caching) override {
    const JoinedVolume::Shard& shard = volume_.Find(name);
    return clients_[shard.pack]->Get(shard.name, caching);
  }
  void Forget(std::string_view name, Caching caching) override {
    const JoinedVolume::Shard& shard = volume_.Find(name);
    clients_[shard.pack]->Forget(shard.name, caching);
  }
  void ForgetAll() override {
    for (const auto& client : clients_) client->ForgetAll();
  }
  bool IsInCacheDir(std::string_view name, uint64_t begin, uint64_t end) override {
    const JoinedVolume::Shard& shard = volume_.Find(name);
    return clients_[shard.pack]->IsInCacheDir(shard.name, begin, end);
  }

 private:
  const JoinedVolume& volume_;
  std::vector<std::unique_ptr<system::VolumeClient>> clients_;
  std::map<std::string, system::Medium*> media_;
};

std::unique_ptr<system::VolumeClient> JoinedVolume::Connect() const {
  std::vector<std::unique_ptr<system::VolumeClient>> clients;
  clients.reserve(packs_.size());
  for (const auto& pack : packs_) clients.push_back(pack->volume().Connect());
  return std::make_unique<JoinedClient>(*this, std::move(clients));
}

}  // namespace

std::shared_ptr<const system::Volume> JoinVolumes(const std::vector<std::shared_ptr<const Index>>& packs) {
  return std::make_shared<JoinedVolume>(packs);
}

}  // namespace seekless::format
