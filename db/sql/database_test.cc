#include "db/sql/database.h"

#include "os/file.h"
#include "testing/matchers.h"

namespace gfxdepot::db {
namespace {

TEST(Sqlite, AFailedWriteLeavesTheIndexOfTheLogOpen) {
  const TempFolder folder = TempFolder::Create().value();
  Database database(folder.path() / "catalog.db");
  ASSERT_OK(database.Write(
      [](Sql& sql) { return sql.Run("CREATE TABLE t (a BIGINT)"); }));

  // On a full disk SQLite ends the transaction itself, as here.
  EXPECT_FALSE(
      database.Write([](Sql& sql) { return sql.Run("ROLLBACK"); }).ok());

  EXPECT_TRUE(Exists(folder.path() / "catalog.db-shm"));
  EXPECT_OK(database.Write(
      [](Sql& sql) { return sql.Run("INSERT INTO t VALUES (1)"); }));
}

}  // namespace
}  // namespace gfxdepot::db
