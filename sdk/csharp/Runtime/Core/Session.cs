#nullable enable
using System;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

namespace Tickwire
{
    /// <summary>
    /// One stay in a room. It moves to UDP, falls back to TCP and reclaims its seat by itself. Use it from one thread at
    /// a time: in each frame call <see cref="Update"/>, play, and call <see cref="Flush()"/>.
    /// </summary>
    public sealed class Session : IDisposable
    {
        readonly Handle handle;
        Relay? relay;
        float smoothing = 0.1f;

        Session(Handle handle)
        {
            this.handle = handle;
            Status = ReadStatus(handle);
            Room = new Room(handle);
        }

        /// <summary>Raised by <see cref="Update"/> when the session has moved to another phase.</summary>
        public event Action<Phase>? PhaseChanged;

        /// <summary>Raised once by <see cref="Update"/> when it is over, with text that can be shown to the player.</summary>
        public event Action<EndReason, string>? Ended;

        /// <summary>How things stood at the last update.</summary>
        public SessionStatus Status { get; private set; }

        /// <summary>False once an update has found it ended, or it has been disposed of.</summary>
        public bool IsOpen => Status.Phase != Phase.Ended && !handle.IsClosed;

        /// <summary>The room's entities, players and events.</summary>
        public Room Room { get; }

        /// <summary>The commands and events of the bundled <c>relay</c> game, for a room that runs it.</summary>
        public Relay Relay => relay ??= new Relay(handle, Room, Status.Seat);

        /// <summary>How the link is doing.</summary>
        public unsafe SessionStats Stats
        {
            get
            {
                TwStats stats;
                Native.tw_session_stats(handle.AsSession, &stats).Check();
                return new SessionStats(stats);
            }
        }

        /// <summary>The seconds, from 0 to 2, over which corrections to others fade: 0.1 is responsive, 0.4 smooth.</summary>
        public unsafe float Smoothing
        {
            get => smoothing;
            set
            {
                Native.tw_session_set_smoothing(handle.AsSession, value).Check();
                smoothing = value;
            }
        }

        /// <summary>Starts a frame: moves every entity on to the present, and raises events on this thread.</summary>
        public void Update()
        {
            if (Status.Phase == Phase.Ended && !handle.IsClosed) return;
            TickwireException? ending = Advance(handle);
            Phase before = Status.Phase;
            Status = ReadStatus(handle);
            try
            {
                Room.Update();
            }
            finally
            {
                // The room's handlers may throw, and these are raised only once.
                if (Status.Phase != before) PhaseChanged?.Invoke(Status.Phase);
                if (ending != null) Ended?.Invoke(ending.EndReason, ending.Message);
            }
        }

        /// <summary>Ends a frame: sends its moves and commands.</summary>
        public void Flush() => Flush(handle);

        /// <summary>Frees the seat. It finishes once the server knows, or after a few seconds, and needs no updates.</summary>
        public Task LeaveAsync(CancellationToken cancellation = default) => LeaveAsync(handle, cancellation);

        /// <summary>Closes the sockets, for an app that is going into the background. The seat is held for a while.</summary>
        public unsafe void Suspend() => Native.tw_session_suspend(handle.AsSession).Check();

        /// <summary>Undoes that. If the hold has run out, the session ends as <see cref="EndReason.SeatLost"/>.</summary>
        public unsafe void Resume() => Native.tw_session_resume(handle.AsSession).Check();

        /// <summary>Drops the sockets and reconnects: for tests, or when the system says that the network changed.</summary>
        public unsafe void CutConnection() => Native.tw_session_cut_connection(handle.AsSession).Check();

        /// <summary>Adds delay, jitter and loss in each direction. Only datagrams are lost, so 100% blocks UDP.</summary>
        public unsafe void SimulateLink(uint delayMs, uint jitterMs, float lossPercent) =>
            Native.tw_session_simulate_link(handle.AsSession, delayMs, jitterMs, lossPercent).Check();

        /// <summary>Disconnects, as a crash would. A seat that was not left first is held.</summary>
        public void Dispose() => handle.Dispose();

        internal static async Task<Session> ReachAsync(
            Handle handle, bool manualLoading, IProgress<SessionStatus>? queue, CancellationToken cancellation)
        {
            SessionStatus? reported = null;
            try
            {
                await Polling.Until(IsReady, cancellation).ConfigureAwait(false);
                return new Session(handle);
            }
            catch (OperationCanceledException)
            {
                await LeaveAsync(handle, CancellationToken.None).ConfigureAwait(false);
                throw;
            }

            bool IsReady()
            {
                if (Advance(handle) is TickwireException ending) throw ending;
                Flush(handle);
                SessionStatus status = ReadStatus(handle);
                if (status.Phase == Phase.Queued && IsNews(status))
                {
                    reported = status;
                    queue?.Report(status);
                }
                return manualLoading ? status.Seat != 0 : status.IsLoaded;
            }

            bool IsNews(SessionStatus status) =>
                reported is not SessionStatus last
                || last.QueuePosition != status.QueuePosition
                || !last.WaitingFor.SequenceEqual(status.WaitingFor);
        }

        static unsafe Task LeaveAsync(Handle handle, CancellationToken cancellation)
        {
            Native.tw_session_leave(handle.AsSession).Check();
            return Polling.Until(() => Advance(handle) != null, cancellation);
        }

        static unsafe void Flush(Handle handle) => Native.tw_session_flush(handle.AsSession).Check();

        /// <summary>Takes in what has arrived. If the session is over, it gives the reason.</summary>
        static unsafe TickwireException? Advance(Handle handle)
        {
            ResultCode result = Native.tw_session_update(handle.AsSession);
            if (result != ResultCode.SessionEnded)
            {
                result.Check();
                return null;
            }
            TickwireException ending = result.ToException();
            ending.EndReason = ReadStatus(handle).EndReason;
            return ending;
        }

        static unsafe SessionStatus ReadStatus(Handle handle)
        {
            TwStatus status;
            Native.tw_session_status(handle.AsSession, &status).Check();
            if (status.waiting_for_count == 0) return new SessionStatus(status, null);
            string? ids = new Scratch().ReadText(
                handle, static (it, buffer) => Native.tw_session_waiting_for(it.AsSession, buffer));
            return new SessionStatus(status, new Json(ids!).ReadAndFree(static it => it.ToList(id => id.ToString())));
        }
    }
}
