#nullable enable
using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;

namespace Tickwire
{
    /// <summary>
    /// One player. It logs in when it first needs to, and renews the login by itself. Any thread may use it.
    /// Cancelling a call stops the wait, and the gateway may still act on it.
    /// </summary>
    public sealed partial class TickwireClient : IDisposable
    {
        readonly Handle handle;
        readonly Scratch scratch = new();

        /// <summary>Its sessions and calls. They would keep the network thread alive.</summary>
        readonly List<Handle> children = new();

        /// <summary>A client of the gateway at this address, or of several that are separated by spaces.</summary>
        /// <param name="gateways">Each starts with <c>http://</c> or <c>https://</c>.</param>
        /// <param name="login">A new guest by default.</param>
        public TickwireClient(string gateways, Login? login = null)
        {
            uint version = Native.tw_abi_version();
            if (version != Native.TW_ABI_VERSION)
                throw new NotSupportedException($"The native library has ABI {version}, not {Native.TW_ABI_VERSION}.");
            handle = (login ?? Login.Guest()).CreateClient(Utf8.Encode(gateways, nameof(gateways)));
        }

        /// <summary>The player's id, once the client has logged in.</summary>
        public unsafe string? PlayerId => Read(static (it, buffer) => Native.tw_client_player_id(it.AsClient, buffer));

        /// <summary>What <see cref="Login.Restore"/> needs in a later run. Keep it as secret as a password.</summary>
        public unsafe string ExportCredentials() =>
            Read(static (it, buffer) => Native.tw_client_export_credentials(it.AsClient, buffer))!;

        /// <summary>The same if they have changed since this last gave them, or else null. Call it in each frame.</summary>
        public unsafe string? PollCredentials() =>
            Read(static (it, buffer) => Native.tw_client_poll_credentials(it.AsClient, buffer));

        /// <summary>
        /// Gets a seat, and finishes when the room is ready to play in. Events wait for the first
        /// <see cref="Session.Update"/>, so none is missed. This leaves the client's previous session.
        /// </summary>
        /// <param name="request">Which room.</param>
        /// <param name="queue">Told whenever the player's place in the queue changes, or whom their party waits for.</param>
        /// <param name="cancellation">Gives up the place or the seat.</param>
        public async Task<Session> JoinAsync(
            JoinRequest request, IProgress<SessionStatus>? queue = null, CancellationToken cancellation = default)
        {
            if (request == null) throw new ArgumentNullException(nameof(request));
            cancellation.ThrowIfCancellationRequested();
            Handle seat = Adopt(request.CreateSession(handle));
            try
            {
                return await Session.ReachAsync(seat, request.ManualLoading, queue, cancellation).ConfigureAwait(false);
            }
            catch
            {
                seat.Dispose();
                throw;
            }
        }

        /// <summary>Disposes of its sessions and calls too. A seat that was not left first is held.</summary>
        public void Dispose()
        {
            lock (children)
            {
                children.ForEach(child => child.Dispose());
                children.Clear();
                handle.Dispose();
            }
        }

        Handle Adopt(Handle child)
        {
            lock (children)
            {
                children.RemoveAll(earlier => earlier.IsClosed);
                if (handle.IsClosed) child.Dispose();
                else children.Add(child);
                return child;
            }
        }

        string? Read(Scratch.Reader<Handle> read)
        {
            lock (scratch) return scratch.ReadText(handle, read);
        }
    }
}
