using System;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using System.Text;
using System.Threading;

namespace Tickwire.Tests
{
    /// <summary>An editor loads the native library once, and then runs one generation of scripts after another.</summary>
    static class LifetimeTests
    {
        static Game? abandoned;

        public static void APlaceInADocumentOutlivesItsRoot()
        {
            Json list = new Json("{\"a/b\": [\"x\", null, {\"n\": 9007199254740993}]}")["a/b"];
            Check.Equal(3, list.Count);
            GC.Collect();
            GC.WaitForPendingFinalizers();
            Check.Equal("x", list[0].Text);
            Check.Equal(null, list[1].Text);
            Check.Equal(9007199254740993, list[2]["n"].WholeNumber);

            var broken = new Json("{");
            Check.Throws<TickwireException>(() => broken.ToString());
        }

        public static void AHundredClientsLeaveNoThreadOrSocket()
        {
            var before = Held();
            Check.Equal(0, before.Threads);
            for (int round = 0; round < 100; round++)
            {
                using (var client = new TickwireClient(Program.Gateway))
                {
                    // It is disposed of unused, while it logs in, while it joins, and in play.
                    if (round % 5 == 1) _ = client.LogInAsync();
                    if (round % 5 == 2) client.LogInAsync().Done();
                    if (round % 5 is 2 or 3) _ = client.JoinAsync(JoinRequest.Private("relay"));
                    if (round % 5 == 3) Thread.Sleep(round);
                    if (round % 5 == 4)
                    {
                        BindUdp(client.JoinAsync(JoinRequest.Private("relay")).Done());
                        Check.That(Held().Threads > 0 && Held().Sockets >= before.Sockets + 2, "to see what it holds");
                    }
                }
                Check.Until(() => Held() == before);
            }
        }

        public static void AClientThatIsNeverDisposedOfLeavesNoneEither()
        {
            var before = Held();
            if (Type.GetType("Mono.Runtime") != null)
            {
                // This is how Unity reloads scripts.
                AppDomain scripts = AppDomain.CreateDomain("scripts");
                scripts.ExecuteAssembly(typeof(Program).Assembly.Location, new[] { Program.Gateway, "abandon" });
                Check.That(Held().Threads > 0, "the client to be alive");
                AppDomain.Unload(scripts);
            }
            else
            {
                PlayAndNeverDispose();
                Check.That(Held().Threads > 0, "the client to be alive");
                abandoned = null;
            }
            Check.Until(() => Held() == before, GC.Collect);
        }

        public static void PlayAndNeverDispose()
        {
            abandoned = new Game(JoinRequest.Private("relay"));
            BindUdp(abandoned.Session);
        }

        static void BindUdp(Session session) => Check.Until(() => session.Status.IsOnUdp, () =>
        {
            session.Update();
            session.Flush();
        });

        /// <summary>The library's threads, and the whole process's sockets and pollers.</summary>
        static (int Threads, int Sockets) Held() => (
            Directory.GetDirectories("/proc/self/task").Count(IsTickwireThread),
            Directory.GetFileSystemEntries("/proc/self/fd").Count(IsSocket));

        static bool IsTickwireThread(string task)
        {
            try
            {
                return File.ReadAllText($"{task}/comm").StartsWith("tickwire", StringComparison.Ordinal);
            }
            catch (IOException)
            {
                // It has ended since it was listed.
                return false;
            }
        }

        static bool IsSocket(string descriptor)
        {
            byte[] target = new byte[64];
            _ = ReadLink(Encoding.ASCII.GetBytes(descriptor + '\0'), target, target.Length);
            return Encoding.ASCII.GetString(target).Split(':')[0] is "socket" or "anon_inode";
        }

        [DllImport("libc", EntryPoint = "readlink")]
        static extern nint ReadLink(byte[] path, byte[] target, nint capacity);
    }
}
