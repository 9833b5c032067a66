#nullable enable
using System;
using System.Threading;
using System.Threading.Tasks;
using UnityEngine;

namespace Tickwire
{
    /// <summary>Holds a client and its session, updates them in each frame, and keeps a game object for each entity.</summary>
    [DefaultExecutionOrder(-100)]
    public sealed class TickwireConnection : MonoBehaviour
    {
        /// <summary>How long leaving may hold up the end of a scene. After that the seat lapses by itself.</summary>
        const int LeaveWaitMs = 500;

        /// <summary>The gateway's address.</summary>
        public string Gateway = "http://127.0.0.1:8080";

        TickwireClient? client;
        EntityViews<GameObject>? views;

        /// <summary>Who the player is. Set it before the client is first used; a new guest by default.</summary>
        public Login? Login { get; set; }

        /// <summary>Makes the game object for an entity, or gives null for none. It gets both transform components.</summary>
        public Func<EntityLink, GameObject?>? CreateView { get; set; }

        /// <summary>The player, for logins, parties and saved data.</summary>
        public TickwireClient Client => client ??= new TickwireClient(Gateway, Login);

        /// <summary>The session that was joined last.</summary>
        public Session? Session { get; private set; }

        /// <summary>Joins a room, and leaves any other. Await it on the main thread.</summary>
        public async Task<Session> JoinAsync(
            JoinRequest request, IProgress<SessionStatus>? queue = null, CancellationToken cancellation = default)
        {
            Session joined = await Client.JoinAsync(request, queue, cancellation);
            views?.Dispose();
            Session?.Dispose();
            views = new EntityViews<GameObject>(joined, Show, Destroy);
            return Session = joined;
        }

        /// <summary>The game object of an entity, or null.</summary>
        public GameObject? ViewOf(uint id) => views?[id];

        GameObject? Show(EntityLink link)
        {
            GameObject? view = CreateView?.Invoke(link);
            if (view == null) return null;
            if (link.TryGet(out Entity entity)) view.transform.MoveTo(entity.Placement);
            view.AddComponent<OwnedTransform>().Bind(link);
            view.AddComponent<RemoteTransform>().Bind(link);
            return view;
        }

        void Update()
        {
            if (Session is { IsOpen: true }) Session.Update();
        }

        void LateUpdate()
        {
            if (Session is { IsOpen: true }) Session.Flush();
        }

        void OnApplicationPause(bool paused)
        {
            if (Session is not { IsOpen: true }) return;
            if (paused) Session.Suspend();
            else Session.Resume();
        }

        void OnDestroy()
        {
            views?.Dispose();
            if (Session is { IsOpen: true }) Session.LeaveAsync().Wait(LeaveWaitMs);
            client?.Dispose();
        }
    }
}
