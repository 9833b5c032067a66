using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Tickwire.Tests
{
    /// <summary>A guest in a room, who leaves it when disposed of.</summary>
    sealed class Game : IDisposable
    {
        /// <summary>The relay bot answers the first with the second.</summary>
        public const uint Ping = 1, Pong = 2;

        public Game(JoinRequest request) => Session = Client.JoinAsync(request).Done();

        public TickwireClient Client { get; } = new(Program.Gateway);

        public Session Session { get; }

        public Room Room => Session.Room;

        public uint Seat => Session.Status.Seat;

        /// <summary>Another game, whose frames run with this one's.</summary>
        public Game? Beside { get; set; }

        public static Game WithTheBot()
        {
            using var browser = new TickwireClient(Program.Gateway);
            Check.Until(() => browser.ListRoomsAsync("relay").Done().Items is { Count: 1 } rooms && rooms[0].InMatch);
            return new Game(JoinRequest.Mode("relay"));
        }

        /// <summary>Debian's Mono cannot index a read-only span.</summary>
        public static Span<T> Indexable<T>(ReadOnlySpan<T> span) =>
            MemoryMarshal.CreateSpan(ref MemoryMarshal.GetReference(span), span.Length);

        public void Until(Func<bool> holds, Action? play = null, [CallerLineNumber] int line = 0) =>
            Check.Until(holds, () => Frame(play), line);

        public uint Spawn()
        {
            uint key = Session.Relay.Spawn("player", default);
            Until(() => PlayerOf(Seat)?.Key == key);
            return PlayerOf(Seat)!.Value.Id;
        }

        /// <summary>The visible entity of the kind "player" that a seat owns.</summary>
        public Entity? PlayerOf(uint seat)
        {
            foreach (Entity entity in Indexable(Room.Entities))
                if (entity.Owner == seat && Room.Kinds[entity.KindIndex] == "player") return entity;
            return null;
        }

        public void Dispose()
        {
            Session.LeaveAsync().Done();
            Client.Dispose();
        }

        void Frame(Action? play)
        {
            Session.Update();
            play?.Invoke();
            Session.Flush();
            Beside?.Frame(null);
        }
    }
}
