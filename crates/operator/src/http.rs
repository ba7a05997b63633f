use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
};

use axum::{
    Router,
    http::{StatusCode, header},
    routing::get,
};
use tokio::net::TcpListener;

use crate::{leadership::Leadership, metrics::Metrics, snapshot::Snapshots};

/// `[::]` takes IPv4 too, and stands for `0.0.0.0` on a machine without IPv6.
pub async fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    match TcpListener::bind(address).await {
        Err(error) if address.ip() == Ipv6Addr::UNSPECIFIED && error.kind() != io::ErrorKind::AddrInUse => {
            TcpListener::bind((Ipv4Addr::UNSPECIFIED, address.port())).await
        }
        outcome => outcome,
    }
}

pub async fn serve(listener: TcpListener, metrics: Arc<Metrics>, snapshots: Snapshots, leadership: Leadership) {
    let synced = snapshots.clone();
    let ready = move || {
        let is_synced = synced.borrow().is_some();
        async move {
            if is_synced {
                (StatusCode::OK, "ok\n")
            } else {
                (StatusCode::SERVICE_UNAVAILABLE, "the first sync has not finished\n")
            }
        }
    };
    let scrape = move || {
        let snapshot = snapshots.borrow().clone();
        let page = metrics
            .render(snapshot.as_deref(), leadership.is_held())
            .map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()));
        async move { page.map(|page| ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], page)) }
    };
    let routes =
        Router::new().route("/healthz", get("ok\n")).route("/readyz", get(ready)).route("/metrics", get(scrape));
    if let Err(error) = axum::serve(listener, routes).await {
        tracing::error!(%error, "cannot serve HTTP");
    }
}
