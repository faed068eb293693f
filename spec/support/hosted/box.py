"""A place where a stand-in really runs commands: its own root, processes and loopback, and no other network."""
import json
import os
import signal
import subprocess
import tempfile

PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"


class Box:
    def __init__(self, env=None, mounts=()):
        self.env = {"PATH": PATH, "HOME": "/root", **(env or {})}
        reading, writing = os.pipe()
        argv = ["bwrap", "--unshare-all", "--uid", "0", "--gid", "0", "--info-fd", str(writing)]
        argv += ["--ro-bind", "/usr", "/usr", "--ro-bind-try", "/etc/alternatives", "/etc/alternatives"]
        argv += ["--proc", "/proc", "--dev", "/dev", "--dir", "/tmp", "--dir", "/root", *mounts]
        for name in ("bin", "sbin", "lib", "lib64"):
            argv += ["--symlink", "usr/" + name, "/" + name]
        # It lasts until its input ends, and so never outlives the server.
        argv += ["--as-pid-1", "bash", "-c", "echo; read"]
        self.holder = subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, pass_fds=[writing], env={"PATH": PATH}
        )
        os.close(writing)
        with open(reading, encoding="utf-8") as info:
            self.pid = json.load(info)["child-pid"]
        self.holder.stdout.readline()

    def start(self, argv, cwd="/", env=None, **streams):
        """Gives a Popen. A death by signal shows as a negative returncode."""
        enter = ["nsenter", "--target", str(self.pid), "--user", "--mount", "--pid", "--net", "--ipc", "--uts"]
        enter += ["--root", "--preserve-credentials", "--wdns=" + cwd]
        streams.setdefault("stdin", subprocess.DEVNULL)
        return subprocess.Popen(enter + argv, env={**self.env, **(env or {})}, start_new_session=True, **streams)

    def run(self, argv, stdin=b"", **options):
        """Gives the status, stdout and stderr."""
        pipe = subprocess.PIPE
        with self.start(argv, stdin=pipe, stdout=pipe, stderr=pipe, **options) as process:
            stdout, stderr = process.communicate(stdin)
            return process.returncode, stdout, stderr

    def text_of(self, argv, merged=False, **options):
        """Gives the status, stdout and stderr as text, without waiting for what the command leaves running."""
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            status = self.start(argv, stdout=stdout, stderr=stdout if merged else stderr, **options).wait()
            texts = [os.pread(file.fileno(), 1 << 26, 0).decode(errors="replace") for file in (stdout, stderr)]
        return max(status, -1), *texts

    def visit(self, port, request):
        """What a server on the port answers."""
        header = "authorization: " + request.headers.get("authorization", "")
        return self.run(["curl", "-s", "-H", header, f"http://127.0.0.1:{port}/"])[1]

    def read(self, path, first=0, last=1 << 40):
        """Gives the bytes, or None and the reason."""
        span = ["iflag=skip_bytes,count_bytes", f"skip={first}", f"count={last - first + 1}"]
        status, stdout, stderr = self.run(["dd", "if=" + path, "bs=1M", "status=none", *span])
        return (None, stderr.decode(errors="replace")) if status else (stdout, None)

    def write(self, path, content):
        """Makes parents. Gives the reason for a failure."""
        status, _, stderr = self.run(["sh", "-c", 'mkdir -p "${1%/*}/" && cat >"$1"', "sh", path], content)
        return stderr.decode(errors="replace") if status else None

    def destroy(self):
        if self.holder.poll() is None:
            os.kill(self.pid, signal.SIGKILL)
        self.holder.communicate()
