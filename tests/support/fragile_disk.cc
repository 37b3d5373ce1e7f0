#include "tests/support/fragile_disk.h"

#include <cerrno>
#include <utility>

#include "tests/support/files.h"

namespace seekless::testing {

struct FragileDisk::Node {
  bool is_folder = false;
  std::vector<uint8_t> durable;
  std::vector<std::function<void(std::vector<uint8_t>&)>> unsynced;
};

class FragileDisk::FragileFile final : public system::File {
 public:
  FragileFile(FragileDisk& disk, Path path, std::unique_ptr<File> real)
      : disk_(disk), path_(std::move(path)), real_(std::move(real)), node_(disk.visible_.at(path_)) {}

  size_t ReadAt(uint64_t offset, std::span<uint8_t> out) const override { return real_->ReadAt(offset, out); }
  uint64_t Size() const override { return real_->Size(); }
  const system::PageCache& cache() const override { return real_->cache(); }
  system::ByteLocks locks() const override { return real_->locks(); }
  system::Disk disk() const override { return real_->disk(); }
  bool DescriptorsWereScarce() const override { return real_->DescriptorsWereScarce(); }
  void Preallocate(uint64_t) override { disk_.Attempt(Step::kGrow, path_); }

  void WriteAt(uint64_t offset, std::span<const uint8_t> bytes) override {
    const bool fails = disk_.Strikes(Step::kGrow);
    if (fails) bytes = bytes.first(bytes.size() / 2);
    real_->WriteAt(offset, bytes);
    node_->unsynced.emplace_back(
        [offset, copy = std::vector(bytes.begin(), bytes.end())](std::vector<uint8_t>& content) {
          content.resize(std::max<size_t>(content.size(), offset + copy.size()));
          std::copy(copy.begin(), copy.end(), content.data() + offset);
        });
    if (fails) disk_.Fail(path_);
  }

  void Truncate(uint64_t bytes) override {
    disk_.Attempt(Step::kOther, path_);
    real_->Truncate(bytes);
    node_->unsynced.emplace_back([bytes](std::vector<uint8_t>& content) { content.resize(bytes); });
  }

  void Sync() override {
    if (disk_.Strikes(Step::kSync)) {
      if (disk_.fault_ == Fault::kFailedSync) node_->unsynced.clear();
      disk_.Fail(path_);
    }
    for (const auto& change : std::exchange(node_->unsynced, {})) change(node_->durable);
  }

 private:
  FragileDisk& disk_;
  Path path_;
  std::unique_ptr<File> real_;
  std::shared_ptr<Node> node_;
};

void FragileDisk::NameChange::ApplyTo(Names& names) const {
  if (const auto old = names.find(from); old != names.end() && old->second == node) names.erase(old);
  if (!to.empty()) names[to] = node;
}

FragileDisk::FragileDisk(Path root) : root_(std::move(root)) { Load(); }

void FragileDisk::Load() {
  visible_.clear();
  unsynced_.clear();
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root_)) {
    const auto node = visible_[entry.path()] = std::make_shared<Node>(Node{entry.is_directory()});
    if (!node->is_folder) node->durable = ReadFile(entry.path());
  }
  durable_ = visible_;
}

void FragileDisk::FailAt(Fault fault, int step) {
  fault_ = fault;
  steps_left_ = step;
}

bool FragileDisk::Recover() {
  fault_.reset();
  return std::exchange(struck_, false);
}

void FragileDisk::CutPower(const std::function<bool()>& survives) {
  for (const NameChange& change : unsynced_) {
    if (survives()) change.ApplyTo(durable_);
  }
  std::filesystem::remove_all(root_);
  std::filesystem::create_directory(root_);
  for (const auto& [path, node] : durable_) {
    if (!std::filesystem::exists(path.parent_path())) continue;
    for (const auto& change : node->unsynced) {
      if (survives()) change(node->durable);
    }
    if (node->is_folder) {
      std::filesystem::create_directory(path);
    } else {
      WriteFile(path, node->durable);
    }
  }
  Load();
}

bool FragileDisk::Strikes(Step step) {
  const bool can_hit = fault_ == Fault::kKill || (fault_ == Fault::kDiskFull && step == Step::kGrow) ||
                       (fault_ == Fault::kFailedSync && step == Step::kSync && !struck_);
  if (can_hit && !struck_) struck_ = steps_left_-- == 0;
  return can_hit && struck_;
}

void FragileDisk::Fail(const Path& path) const {
  if (fault_ == Fault::kKill) throw Killed();
  system::ThrowIoError("write", path, fault_ == Fault::kDiskFull ? ENOSPC : EIO);
}

void FragileDisk::Attempt(Step step, const Path& path) {
  if (Strikes(step)) Fail(path);
}

void FragileDisk::Change(NameChange change) {
  change.ApplyTo(visible_);
  unsynced_.push_back(std::move(change));
}

std::unique_ptr<system::File> FragileDisk::Open(const Path& path, system::Access access) {
  if (access == system::Access::kRead || access == system::Access::kReadUncached) return Default().Open(path, access);
  const bool is_new = !visible_.contains(path);
  if (is_new) Attempt(Step::kGrow, path);
  auto real = Default().Open(path, system::Access::kUpdate);
  if (is_new) Change({.to = path, .node = std::make_shared<Node>()});
  auto file = std::make_unique<FragileFile>(*this, path, std::move(real));
  if (!is_new && access == system::Access::kCreate) file->Truncate(0);
  return file;
}

void FragileDisk::Rename(const Path& from, const Path& to) {
  Attempt(Step::kOther, from);
  Default().Rename(from, to);
  Change({from, to, visible_.at(from)});
}

void FragileDisk::Remove(const Path& path) {
  if (!visible_.contains(path)) return;
  Attempt(Step::kOther, path);
  Default().Remove(path);
  Change({.from = path, .node = visible_.at(path)});
}

void FragileDisk::CreateDirectory(const Path& path) {
  if (visible_.contains(path)) return;
  Attempt(Step::kGrow, path);
  Default().CreateDirectory(path);
  Change({.to = path, .node = std::make_shared<Node>(Node{true})});
}

void FragileDisk::SyncDirectory(const Path& path) {
  Attempt(Step::kSync, path);
  std::vector<NameChange> still_unsynced;
  for (NameChange& change : unsynced_) {
    if (change.from.parent_path() == path || change.to.parent_path() == path) {
      change.ApplyTo(durable_);
    } else {
      still_unsynced.push_back(std::move(change));
    }
  }
  unsynced_ = std::move(still_unsynced);
}

}  // namespace seekless::testing
