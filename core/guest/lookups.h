// The name server of a sandbox that has no gateway. It refuses every name, and notes each in the
// file "lookups" of the jobs folder, as a line "MILLISECONDS NAME".
#pragma once

int lookups_init(int jobs_directory);
